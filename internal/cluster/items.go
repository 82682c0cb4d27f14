package cluster

import (
	"cmp"
	"context"
	"maps"

	"go.temporal.io/sdk/workflow"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/app"
	"github.com/detoks/detoks/internal/workspace"
)

// itemBranches is empty unless each item of a fan-out has a branch of its own.
type itemBranches struct {
	// Words holds what stands for a node's item in its branch's name. A node outside the fan-outs has none.
	Words map[int]string `json:",omitempty"`
	// Heads holds each item's current commit, by its word. An item that has no branch yet has "", and works on the run's Head.
	Heads map[string]string `json:",omitempty"`
}

// branching asks a worker to name the graph's new items, and to publish the Heads.
type branching struct {
	app.Shipment
	Items itemBranches
}

func (d *driver) hasItemBranches() bool { return executor.IsPerItem(d.run.Settings.Branch) }

// headOf returns the commit that a node starts from and lands on.
func (d *driver) headOf(i int) string { return cmp.Or(d.Items.Heads[d.Items.Words[i]], d.Head) }

// moveHead takes the commit that a node's landing has made on top of from.
func (d *driver) moveHead(i int, from, head string) {
	switch word := d.Items.Words[i]; {
	case head == "" || head == from:
	case word == "":
		d.Head = head
	default:
		d.Items.Heads[word] = head
	}
}

// branchOf is empty unless a node's item has a branch.
func (d *driver) branchOf(i int) string {
	if word := d.Items.Words[i]; d.Items.Heads[word] != "" {
		return workspace.BranchFor(d.run.Settings.Branch, word)
	}
	return ""
}

// byBranch splits changes into those that land on the same head, in their order.
func (d *driver) byBranch(changes []executor.Proposal) (groups [][]proposal) {
	places := map[string]int{}
	for _, p := range changes {
		word := d.Items.Words[p.Node]
		if _, known := places[word]; !known {
			places[word], groups = len(groups), append(groups, nil)
		}
		groups[places[word]] = append(groups[places[word]], proposal{p.Node, &p.Change, p.Log, d.files[p.Node], p.HeldTo})
	}
	return groups
}

// updateBranches names the items of a shipment's graph, and publishes some heads, of which none may be landed on meanwhile.
// It returns the items as they are once the run has that graph.
func (d *driver) updateBranches(s app.Shipment, heads map[string]string) (items itemBranches, err error) {
	if !d.hasItemBranches() {
		return items, nil
	}
	job := branching{s, itemBranches{d.Items.Words, heads}}
	if err := workflow.ExecuteActivity(d.short(), branchActivity, job).Get(d.ctx, &items); err != nil {
		return d.Items, err
	}
	all := map[string]string{}
	maps.Copy(all, d.Items.Heads)
	maps.Copy(all, items.Heads)
	return itemBranches{items.Words, all}, nil
}

func (w *machine) branch(ctx context.Context, job branching) (items itemBranches, err error) {
	err = w.inCheckout(ctx, &job.Shipment, &meter{}, func(_ context.Context, here *checkout) error {
		plan, err := fetchPlan(here.remote, &job.Shipment)
		if err != nil {
			return err
		}
		items.Words, err = here.remote.NameItems(plan, job.Settings.Branch, job.Items.Words)
		if err != nil {
			return err
		}
		heads := map[string]string{}
		for _, word := range items.Words {
			heads[word] = ""
		}
		for _, word := range job.Items.Words {
			delete(heads, word)
		}
		maps.Copy(heads, job.Items.Heads)
		items.Heads, err = here.remote.PublishItems(job.Settings.Branch, heads)
		return err
	})
	return items, err
}
