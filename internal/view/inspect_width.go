package view

import (
	"fmt"
	"math"
	"strings"

	"github.com/detoks/detoks/taskgraph"
)

// InspectedWidth says how many tasks can run at once, on average, and what holds that back.
type InspectedWidth struct {
	OpenTasks           int              `json:"open_tasks"`
	LongestChain        int              `json:"longest_chain"`
	ChainWithoutGuesses int              `json:"longest_chain_without_guesses"`
	Wide                float64          `json:"wide"`
	WideWithoutGuesses  float64          `json:"wide_without_guesses"`
	HeldBackBy          []InspectedGuess `json:"held_back_by,omitempty"`
	// Advice says how to replace the guesses, where there is a way.
	Advice string `json:"advice,omitempty"`
}

// InspectedGuess is a task's guessed edges, and how much shorter the longest chain is without them.
type InspectedGuess struct {
	Task      string   `json:"task"`
	After     []string `json:"after"`
	ShorterBy int      `json:"shorter_by"`
}

// inspectWidth returns nil if no task is open.
func inspectWidth(plan *taskgraph.Plan, mayBeReordered bool) *InspectedWidth {
	const mostGuesses = 3
	w := plan.Width()
	if w.Tasks == 0 {
		return nil
	}
	over := func(chain int) float64 { return math.Round(100*float64(w.Tasks)/float64(chain)) / 100 }
	in := &InspectedWidth{OpenTasks: w.Tasks, LongestChain: w.Chain, ChainWithoutGuesses: w.ChainWithoutGuesses}
	in.Wide, in.WideWithoutGuesses = over(w.Chain), over(w.ChainWithoutGuesses)
	for _, guess := range w.Guesses[:min(len(w.Guesses), mostGuesses)] {
		task := plan.Nodes[plan.Nodes[guess.Node].Group.Last].ID
		in.HeldBackBy = append(in.HeldBackBy, InspectedGuess{Task: task, After: plan.IDs(guess.Deps), ShorterBy: guess.Saves})
	}
	if mayBeReordered && in.isHeldBack() {
		in.Advice = "--planner model has a model replace the guessed edges"
	}
	return in
}

func (w *InspectedWidth) isHeldBack() bool {
	return w.ChainWithoutGuesses < w.LongestChain
}

func (w *InspectedWidth) text() string {
	if w == nil {
		return ""
	}
	line := fmt.Sprintf("Width: %.2f (%s over a longest chain of %d)", w.Wide, count(w.OpenTasks, "open task"), w.LongestChain)
	if w.isHeldBack() {
		line += fmt.Sprintf("; %.2f with no guessed edge", w.WideWithoutGuesses)
	}
	lines := []string{line}
	for _, guess := range w.HeldBackBy {
		lines = append(lines, fmt.Sprintf("  %s after %s is a guess; without it the chain is %d shorter", guess.Task, list(guess.After, 4), guess.ShorterBy))
	}
	if w.Advice != "" {
		lines = append(lines, "  "+w.Advice)
	}
	return strings.Join(lines, "\n") + "\n"
}
