// Package compiler turns a request into a task graph. It is pure: the same
// request and project commands give the same graph, and nothing is run.
//
// The passes, in order: tell tasks from notes (roles.go), put them in the order
// that the request states (sequence.go), bind commands (commands.go), weigh
// each type in its context (retype.go), find repairs (repairs.go, until.go), infer edges
// (edges.go) and gate what cannot be undone (gates.go). Where rules level off,
// two small linear models advise (model.go).
package compiler

import (
	"errors"
	"fmt"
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
	return compileWith(embeddedModel(), request, commands)
}

func compileWith(advice adviser, request string, commands Commands) (Result, error) {
	if len(request) > MaxRequestSize {
		return Result{}, ErrTooLong
	}
	request = strings.TrimSpace(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(dedent(request)))
	clauses := splitter.Split(request)
	if !hasWords(clauses) {
		return Result{}, errors.New(`the request is empty; try: detoks run "Run the linter and run the tests"`)
	}
	var steps []*step
	var notes, notices []string
	if clauses[0].Block.Foreign {
		steps, notes = foreignSteps(request, clauses)
		notices = append(notices, "the request is not in English or Korean, so it is split at list items only and kept in order; each type is a guess")
	} else {
		steps, notes = readRoles(request, clauses)
		steps = bindCommands(sequence(steps), commands)
		retype(steps, advice)
		steps = findLoops(findRepairs(steps), commands)
	}
	if len(steps) > taskgraph.MaxTasks {
		return Result{}, fmt.Errorf("the request has %d tasks; the limit is 200,000", len(steps))
	}
	result := assemble(steps, advice)
	result.Graph.Request, result.Graph.Notes, result.Notices = request, notes, notices
	return result, nil
}

// dedent takes the first line's indentation off every line, as a heredoc or a paste adds it.
func dedent(request string) string {
	body := strings.TrimLeft(request, "\r\n")
	margin := body[:len(body)-len(strings.TrimLeft(body, " \t"))]
	if margin == "" {
		return request
	}
	return strings.ReplaceAll(body, "\n"+margin, "\n")
}

func hasWords(clauses []splitter.Clause) bool {
	for i := range clauses {
		if clauses[i].Mood == splitter.Pasted || len(clauses[i].Words.Without()) > 0 {
			return true
		}
	}
	return false
}

func assemble(steps []*step, advice adviser) Result {
	for i, s := range steps {
		s.index, s.id = i, "t"+strconv.Itoa(i+1)
	}
	result := Result{Graph: &taskgraph.Graph{}, Types: make(map[string]classifier.Result, len(steps))}
	joins := joiner{}
	for i, edges := range inferEdges(steps, advice) {
		s := steps[i]
		task := taskgraph.Task{ID: s.id, Type: s.Type, Text: s.text, Run: s.run, Check: s.check, Approval: needsApproval(s)}
		for _, check := range s.repairs {
			task.Repairs = append(task.Repairs, check.id)
		}
		if s.rounds > 0 {
			task.Rounds = new(s.rounds)
		}
		completeAccess(&task)
		result.Types[s.id] = s.Result
		result.Graph.Tasks = joins.add(result.Graph.Tasks, task, edges)
	}
	return result
}
