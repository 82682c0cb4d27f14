// Package compiler turns a request into a task graph. It is pure: the same
// request and project commands give the same graph, and nothing is run.
//
// The splitter cuts the request into clauses and the classifier types them. The
// passes here then bind commands (commands.go), follow the stated order
// (sequence.go), find repairs (repairs.go, until.go) and fan-outs (each.go,
// sets.go, set_odds.go), infer edges (edges.go, order.go), decide what each agent may do (access.go)
// and gate what cannot be undone (gates.go).
package compiler

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/detoks/detoks/classifier"
	"github.com/detoks/detoks/splitter"
	"github.com/detoks/detoks/taskgraph"
)

// MaxRequestSize is the longest request, in bytes.
const MaxRequestSize = 1 << 20

// ErrTooLong refuses a request past MaxRequestSize.
var ErrTooLong = errors.New("the request is over the limit of 1 MiB; put long logs in a file and name it in the request")

// Commands maps test, lint, build, format and install to the project's own command.
type Commands map[string]string

// Result is a graph with what the compiler has to say about it.
type Result struct {
	Graph *taskgraph.Graph
	// Types holds the evidence for each type that was worked out, by task id.
	Types   map[string]classifier.Result
	Notices []string
}

// Request compiles what a developer typed.
func Request(request string, commands Commands) (Result, error) {
	return RequestFor(request, commands, Each{})
}

// RequestFor compiles a request that is to be done for each of some items.
func RequestFor(request string, commands Commands, given Each) (Result, error) {
	if len(request) > MaxRequestSize {
		return Result{}, ErrTooLong
	}
	request = strings.TrimSpace(dedent(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(request)))
	// A list is read apart from the words around it, and left in place unless they are to be done for each of its items.
	if rest, list := takeList(request); list != nil && given.Files+given.Command == "" {
		result, err := compile(rest, commands, given, list)
		if err == nil && slices.ContainsFunc(result.Graph.Tasks, list.isUsedBy) {
			result.Graph.Request = request
			return result, nil
		}
	}
	return compile(request, commands, given, nil)
}

func compile(request string, commands Commands, given Each, list *handedList) (Result, error) {
	split := splitter.Read(request)
	if len(split.Clauses) == 0 {
		return Result{}, errors.New(`the request is empty; try: detoks run "Run the linter and run the tests"`)
	}
	// The finer cut is kept only if there are items.
	if cut := cutOffLaterSteps(split.Clauses); len(cut) > len(split.Clauses) && len(cut) <= window {
		finer := split
		finer.Clauses = cut
		result, err := compileSplit(finer, request, commands, given, list)
		if err == nil && slices.ContainsFunc(result.Graph.Tasks, func(t taskgraph.Task) bool { return t.ForEach != nil }) {
			return result, nil
		}
	}
	return compileSplit(split, request, commands, given, list)
}

func compileSplit(split splitter.Request, request string, commands Commands, given Each, list *handedList) (Result, error) {
	steps := stepsOf(split, commands)
	if len(steps) > taskgraph.MaxTasks {
		return Result{}, fmt.Errorf("the request has %d tasks; the limit is 200,000", len(steps))
	}
	// One agent gets the words just as they were typed.
	if only := steps[0]; len(steps) == 1 && only.run == "" && !split.HasTickedBox {
		if len(split.Notes) > 0 || only.Phrases[0].Link != splitter.Unlinked {
			only.text, split.Notes = request, split.Constraints
		}
	}
	if err := findChains(steps, request, given, list); err != nil {
		return Result{}, err
	}
	result := assemble(steps)
	result.Graph.Request, result.Graph.Notes = request, split.Notes
	if split.IsForeign {
		result.Notices = []string{"the request is not in English or Korean, so it is split at list items only and kept in order; each type is a guess"}
	}
	return result, nil
}

// stepsOf returns the tasks of a request, in an order in which every edge points forward.
func stepsOf(split splitter.Request, commands Commands) []*step {
	steps := make([]*step, len(split.Clauses))
	for i, clause := range split.Clauses {
		steps[i] = newStep(clause)
		if split.IsForeign {
			steps[i].Result, steps[i].isForeign = classifier.Result{Type: taskgraph.Modify, Guess: true}, true
		}
	}
	if !split.IsForeign {
		steps = findRepairs(findLoops(sequence(bindCommands(steps, commands)), commands))
	}
	for i, s := range steps {
		s.index, s.id = i, "t"+strconv.Itoa(i+1)
	}
	return steps
}

// dedent takes off the indentation that every line has, as a heredoc adds it.
func dedent(request string) string {
	body := strings.TrimLeft(request, "\n")
	margin := body[:len(body)-len(strings.TrimLeft(body, " \t"))]
	for line := range strings.Lines(body) {
		if !strings.HasPrefix(line, margin) && strings.TrimSpace(line) != "" {
			return body
		}
	}
	return strings.ReplaceAll(body, "\n"+margin, "\n")
}

func assemble(steps []*step) Result {
	result := Result{Graph: &taskgraph.Graph{}, Types: make(map[string]classifier.Result, len(steps))}
	joins, hasEditor := joiner{}, slices.ContainsFunc(steps, (*step).changesCode)
	for _, s := range steps {
		for _, check := range s.repairs {
			check.isRepaired = true
		}
	}
	for i, edges := range inferEdges(steps) {
		s := steps[i]
		task := taskgraph.Task{ID: s.id, Type: s.Type, Text: s.text, Run: s.run, Check: s.check, Approval: s.needsApproval()}
		for _, check := range s.repairs {
			task.Repairs = append(task.Repairs, check.id)
		}
		if s.rounds > 0 {
			task.Rounds = new(s.rounds)
		}
		s.grantAccess(&task, hasEditor)
		result.Types[s.id] = s.Result
		result.Graph.Tasks = joins.add(result.Graph.Tasks, task, edges)
		if s.chain != nil {
			last := len(result.Graph.Tasks) - 1
			result.Graph.Tasks = slices.Insert(result.Graph.Tasks, last, s.fanOut(&result.Graph.Tasks[last])...)
		}
	}
	return result
}
