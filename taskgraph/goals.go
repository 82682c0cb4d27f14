package taskgraph

import (
	"cmp"
	"slices"
)

// UntilRounds is how many times a repair may run when it was asked to go on until its check passes.
const UntilRounds = 5

// Goals is what a graph's work must pass, beyond what the graph says. Its zero value adds nothing.
type Goals struct {
	// Check goes to every editor that has none.
	Check string `json:"check,omitempty"`
	// Until runs after the work, and is repaired until it passes.
	Until string `json:"until,omitempty"`
	// Rounds, unless nil, replaces those of every editor's check and every repair.
	Rounds *int `json:"rounds,omitempty"`
}

// AddTo returns the graph with the goals.
func (goals Goals) AddTo(g *Graph) *Graph {
	if goals == (Goals{}) {
		return g
	}
	g = g.Clone()
	if goals.Until != "" {
		g.addUntil(goals.Until)
	}
	for i := range g.Tasks {
		t := &g.Tasks[i]
		isEditor := t.NeedsAgent() && t.AccessOrDefault() == EditAccess
		if isEditor {
			t.Check = cmp.Or(t.Check, goals.Check)
		}
		switch {
		case goals.Rounds == nil:
		case len(t.Repairs) > 0:
			t.Rounds = new(max(1, *goals.Rounds))
		case isEditor && t.Check != "":
			t.Rounds = goals.Rounds
		}
	}
	return g
}

// addUntil uses the graph's own last task if that runs the command, since its failure would skip a new one.
func (g *Graph) addUntil(command string) {
	last := g.lastTasks()
	check := slices.IndexFunc(g.Tasks, func(t Task) bool {
		isAlwaysRun := !t.Done && !t.Optional && len(t.Repairs) == 0 && t.ForEach == nil
		return t.Run == command && isAlwaysRun && slices.Contains(last, t.ID)
	})
	if check < 0 {
		check, g.Tasks = len(g.Tasks), append(g.Tasks, Task{ID: g.UnusedID("until"), Type: Validate, Run: command})
	}
	id := g.Tasks[check].ID
	// Checks that share a repair run side by side.
	beside := []string{id}
	for _, t := range g.Tasks {
		if slices.Contains(t.Repairs, id) {
			beside = append(beside, t.Repairs...)
		}
	}
	waiting := &g.Tasks[check]
	waiting.DependsOn = slices.Concat(waiting.DependsOn, slices.DeleteFunc(last, func(other string) bool { return slices.Contains(beside, other) }))

	repair := slices.IndexFunc(g.Tasks, func(t Task) bool { return slices.Contains(t.Repairs, id) })
	if repair < 0 {
		text := "Fix what makes `" + command + "` fail. Do not weaken what it checks."
		repair, g.Tasks = len(g.Tasks), append(g.Tasks, Task{ID: g.UnusedID(id + ".fix"), Type: Modify, Text: text, Repairs: IDs{id}})
	}
	g.Tasks[repair].Rounds = new(max(UntilRounds, g.Tasks[repair].RepairRounds()))
}

// lastTasks returns those that nothing depends on. A repair is part of its check.
func (g *Graph) lastTasks() (ids []string) {
	index, isNeeded := indexOf(g), map[string]bool{}
	for _, t := range g.Tasks {
		for _, dep := range t.DependsOn {
			isNeeded[dep] = isNeeded[dep] || !slices.Contains(t.Repairs, dep)
			for _, check := range g.Tasks[index[dep]].Repairs {
				isNeeded[check] = isNeeded[check] || len(t.Repairs) == 0
			}
		}
	}
	for _, t := range g.Tasks {
		if !isNeeded[t.ID] && len(t.Repairs) == 0 {
			ids = append(ids, t.ID)
		}
	}
	return ids
}

// UnusedID returns the id, with underscores added if a task has it.
func (g *Graph) UnusedID(id string) string {
	for slices.ContainsFunc(g.Tasks, func(t Task) bool { return t.ID == id }) {
		id += "_"
	}
	return id
}
