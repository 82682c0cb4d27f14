package plans

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Ralph is a prd.json, whose stories each go to a new agent.
const Ralph Format = "Ralph"

func readRalph(source Source) (*Outline, error) {
	if !isJSON(source.Text) || !strings.Contains(source.Text, `"userStories"`) {
		return nil, nil
	}
	root, err := parseJSON(source.Text, 1)
	if err != nil {
		return nil, fmt.Errorf("%s is not valid JSON: %w", source.Name, err)
	}
	stories := root.get("userStories").elements()
	if len(stories) == 0 {
		return nil, nil
	}
	o := &Outline{Format: Ralph, name: source.Name}
	o.note(root.describe("userStories", "branchName"))
	o.note("If a progress.txt is beside the plan, read what it says of the codebase first.")
	var keys marker
	priority, stated := map[*item]float64{}, map[*item][]reference{}
	for n, story := range stories {
		it := &item{line: cmp.Or(story.get("id"), story).line, fresh: true}
		it.ID, it.Title = cmp.Or(story.get("id").String(), fmt.Sprint(n+1)), cmp.Or(story.get("title"), story).String()
		it.Details = story.describe("id", "title", "priority", "passes", "dependsOn", "depends_on", "dependencies", "blockedBy")
		if !o.hasText(it) {
			continue
		}
		if passes := story.get("passes"); passes.isBoolean() {
			it.done, it.marks = passes.text == "true", []Mark{keys.ofValue(it.ID, passes, "true")}
		} else {
			o.warn(it.line, `%s has no "passes": true or false, so it is read as open and will not be ticked`, it.ID)
		}
		it.manual = isForAPerson(it.Title, it.Details)
		o.add(it)
		priority[it] = rank(story.get("priority").String())
		if on := cmp.Or(story.get("dependsOn"), story.get("depends_on"), story.get("dependencies"), story.get("blockedBy")).references(); len(on) > 0 {
			stated[it] = on
		}
	}
	byPriority := slices.Clone(o.items)
	slices.SortStableFunc(byPriority, func(a, b *item) int { return cmp.Compare(priority[a], priority[b]) })
	o.order = func() { o.declareOrInfer(byPriority, stated) }
	return o, nil
}

// rank is lowest for the story to do first.
func rank(priority string) float64 {
	priority = strings.ToLower(priority)
	if number, err := strconv.ParseFloat(strings.TrimPrefix(priority, "p"), 64); err == nil {
		return number
	}
	if n := slices.Index([]string{"critical", "high", "medium", "low"}, priority); n >= 0 {
		return float64(n)
	}
	return math.Inf(1)
}
