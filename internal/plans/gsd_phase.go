package plans

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	planEnding    = "PLAN.md"
	summaryEnding = "SUMMARY.md"
)

func readGSD(source Source) (*Outline, error) {
	o := &Outline{Format: GSD, name: source.Name, parts: source.parts()}
	var plans []*gsdPlan
	for _, file := range o.parts {
		base := cmp.Or(file.file, source.Base)
		if source.IsFolder && (!strings.HasSuffix(base, planEnding) || strings.Contains(base, "/")) {
			continue
		}
		_, hasSummary := source.Files[summaryOf(base)]
		if plan := o.readGSDPlan(base, file, hasSummary); plan != nil {
			plan.markSummary(base, source.Files)
			plans = append(plans, plan)
		} else if source.IsFolder && base == planEnding {
			o.warn(file.firstLine, "left out, since it has no <task>")
		} else if source.IsFolder && !hasSummary {
			o.fail(file.firstLine, "this plan has no <task>; run it by itself, or move it out of the folder")
		}
	}
	if len(plans) == 0 {
		return nil, nil
	}
	if len(plans) == 1 {
		o.note(plans[0].shared)
	} else {
		for _, plan := range plans {
			plan.background = plan.shared
		}
	}
	o.note("Write no " + summaryEnding + " unless your task lists it; detoks writes one when a plan is complete.")
	o.order = func() { o.orderPhase(plans, source.Files) }
	return o, nil
}

// summaryOf names the file that tells GSD that a plan is done.
func summaryOf(plan string) string {
	if stem, isNamed := strings.CutSuffix(plan, planEnding); isNamed {
		return stem + summaryEnding
	}
	return ""
}

// markSummary makes the summary the plan's mark. Its text never varies, so that undo can tell it from one that a person has edited.
func (p *gsdPlan) markSummary(base string, files map[string]string) {
	file := summaryOf(base)
	isWrittenByATask := slices.ContainsFunc(p.children, func(it *item) bool {
		return slices.ContainsFunc(it.writes, func(written string) bool { return strings.HasSuffix(written, file) })
	})
	if file == "" || isWrittenByATask {
		return
	}
	mark := Mark{Key: file, File: file, IsFile: true}
	mark.Done = fmt.Sprintf("---\nphase: %q\nplan: %q\n---\n\n# Plan %s Summary\n\n**Every task of %s was completed in a detoks run.**\n",
		p.front.get("phase").String(), p.front.get("plan").String(), p.ID, base)
	if text, exists := files[file]; text == mark.Done {
		mark.Text = text
	} else if exists {
		mark.Text = "another text"
	}
	p.marks = []Mark{mark}
}

// orderPhase runs wave after wave, as GSD does, and each plan after those that it depends on.
func (o *Outline) orderPhase(plans []*gsdPlan, files map[string]string) {
	needs := o.dependenciesOf(plans, files)
	waves := map[*gsdPlan]int{}
	// A plan is in a later wave than its dependencies, whatever it says. The resolver reports a cycle.
	var waveOf func(*gsdPlan) int
	waveOf = func(plan *gsdPlan) int {
		if waves[plan] == 0 {
			stated, _ := strconv.Atoi(plan.front.get("wave").String())
			waves[plan] = max(0, min(stated, 1<<20)) + 1
			for _, other := range needs[plan] {
				waves[plan] = max(waves[plan], waveOf(other)+1)
			}
		}
		return waves[plan]
	}
	for _, plan := range plans {
		o.orderGSDTasks(plan)
	}
	sorted := slices.DeleteFunc(slices.Clone(plans), func(plan *gsdPlan) bool { return plan.done })
	slices.SortStableFunc(sorted, func(a, b *gsdPlan) int { return waveOf(a) - waveOf(b) })
	var previous, current []*item
	for n, plan := range sorted {
		statesNothing := cmp.Or(plan.front.get("wave"), plan.front.get("depends_on")) == nil
		if n > 0 && (waveOf(plan) > waveOf(sorted[n-1]) || statesNothing) {
			previous, current = current, nil
		}
		current = append(current, plan.item)
		o.waitAll(plan.work(), previous, func(*item) (int, string) { return plan.line, plan.ID + " is in a later wave" })
	}
}

// dependenciesOf declares and returns each open plan's depends_on, which names a plan as "01-02", "01-auth-02" or "02".
func (o *Outline) dependenciesOf(plans []*gsdPlan, files map[string]string) map[*gsdPlan][]*gsdPlan {
	byKey, isOpen := map[string]*gsdPlan{}, map[string]bool{}
	for _, plan := range plans {
		byKey[planKey(plan.ID, plan.ID)] = plan
	}
	for file := range files {
		if _, hasSummary := files[summaryOf(file)]; summaryOf(file) != "" {
			isOpen[planKey(file, file)] = !hasSummary
		}
	}
	needs := map[*gsdPlan][]*gsdPlan{}
	for _, plan := range plans {
		if plan.done {
			continue
		}
		if err := plan.front.invalid["depends_on"]; err != nil {
			o.fail(plan.front.get("depends_on").line, "%v", err)
			continue
		}
		for _, r := range plan.front.get("depends_on").references() {
			key := planKey(r.id, plan.ID)
			switch open, isBeside := isOpen[key]; {
			case byKey[key] != nil:
				needs[plan] = append(needs[plan], byKey[key])
				o.declare(plan.item, []reference{{byKey[key].ID, r.line}})
			case open:
				o.holdFor(plan.item, r)
			case !isBeside:
				o.goWithout(plan.item, r)
			}
		}
	}
	return needs
}

// planKey is a plan's phase and number without zeros. A lone number is in the phase of the plan that names it.
func planKey(id, from string) string {
	numbers := func(id string) []string {
		return planNumber.FindAllString(leadingZeros.ReplaceAllString(strings.ToLower(id), "$1"), -1)
	}
	own := numbers(id)
	if len(own) == 0 {
		return id
	}
	phase := own[0]
	if outer := numbers(from); len(own) == 1 && len(outer) > 1 {
		phase = outer[0]
	}
	return phase + "-" + own[len(own)-1]
}
