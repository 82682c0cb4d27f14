package app

import (
	"cmp"
	"fmt"
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/shell"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// continued yields a run, then the run that it continues, and so on until one has been cleaned.
func continued(store *state.Store, id string) iter.Seq2[*state.Run, error] {
	return func(yield func(*state.Run, error) bool) {
		for id != "" {
			if found, _ := store.Find(id); found == "" {
				return
			}
			run, err := store.Load(id)
			if !yield(run, err) || err != nil {
				return
			}
			id = run.Settings.Continues
		}
	}
}

// earlierRuns gathers what a chain of follow-ups has asked for and produced, newest first.
func earlierRuns(store *state.Store, latest string) (earlier executor.Earlier, err error) {
	const longestChain = 20
	room, wasUndone := executor.DefaultContextBudget/2, false // room is for attachments
	length := 0
	for run, err := range continued(store, latest) {
		if err != nil {
			return earlier, err
		}
		id := run.ID
		for i, record := range slices.Backward(run.Tasks) {
			hasEnded := record.Status == state.Completed || record.Status == state.Failed
			hasUnlanded := record.Change != nil && !record.Change.Landed && len(record.Change.Files) > 0
			if len(record.Attempts) > 0 && run.Plan.HasResult(i) && (hasEnded || hasUnlanded) {
				input := executor.InputOf(run, store.RunDir(id), i)
				if hasUnlanded {
					input.Unlanded = record.Change
				}
				input.ID, input.Doer = input.ID+" of run "+id, cmp.Or(input.Doer, input.ID)+" of run "+id
				if run.Undone {
					input.ID, input.Files = input.ID+" (since undone)", nil
				}
				earlier.Results = append(earlier.Results, input)
			}
		}
		if run.Settings.Branch == "" {
			earlier.Changed = append(earlier.Changed, executor.ChangedFiles(run)...)
		}
		// A run of commands alone leaves the conversations of the run before it on offer.
		wasUndone = wasUndone || run.Undone
		if earlier.Offers == nil && !wasUndone {
			earlier.Offers = offersOf(run)
		}
		earlier.Requests = append(earlier.Requests, askedIn(run.Plan.Graph)...)
		for _, note := range run.Plan.Graph.Notes {
			if isAttachment(note) {
				const least = 200
				shown := state.Shorten(note, max(least, room), filepath.Join(store.RunDir(id), executor.NotesFile))
				earlier.Requests, room = append(earlier.Requests, shown), room-len(shown)
			}
		}
		length++
		if length == longestChain {
			break
		}
	}
	return earlier, nil
}

// offersOf returns the conversations with which a run ended.
func offersOf(run *state.Run) (offers []executor.Offer) {
	const most = 3
	var workers []int
	for i := range run.Tasks {
		// An item's conversation knows the files of its own branch, and would mislead a task on another.
		isApart := executor.IsPerItem(run.Settings.Branch) && run.Plan.Nodes[i].IsItem()
		if run.Plan.Nodes[i].Duty != taskgraph.Judge && !isApart {
			workers = append(workers, i)
		}
	}
	for _, i := range executor.Longest(run, workers, most) {
		offers = append(offers, executor.Offer{Of: run.Plan.Nodes[i].ID + " of run " + run.ID, Name: run.Tasks[i].Conversation.Name})
	}
	return offers
}

// askedIn returns a graph's request, since a constraint may be anywhere in it, and the notes that add to that.
func askedIn(g *taskgraph.Graph) (texts []string) {
	const longest = 2 << 10
	request := state.Shorten(g.Request, longest, "")
	if request != "" {
		texts = append(texts, request)
	}
	for _, note := range g.Notes {
		if !isAttachment(note) && !strings.Contains(request, note) {
			texts = append(texts, state.Shorten(note, longest, ""))
		}
	}
	return texts
}

// withCheckOf holds a follow-up that has no --check to that of the run before it, unless that was about the run's items.
func (a *App) withCheckOf(earlier *state.Run, compiled Compiled) (Compiled, error) {
	check, isWhole := a.Secrets.Restore(earlier.Settings.Goals.Check)
	isForItems := shell.ReadsItems(check) || shell.CountMarks(check, taskgraph.ItemMark) > 0
	switch {
	case compiled.goals.Check != "" || check == "" || isForItems:
		return compiled, nil
	case !isWhole:
		return compiled, fmt.Errorf("the --check of run %s holds a key or a password, which was not stored; give --check again", earlier.ID)
	}
	a.Notify(fmt.Sprintf("changes must pass %s, as in run %s; give --check to replace that", shell.Quote(check), earlier.ID))
	compiled.goals.Check = check
	compiled.Graph = taskgraph.Goals{Check: check, Rounds: compiled.goals.Rounds}.AddTo(compiled.Graph)
	return compiled, nil
}
