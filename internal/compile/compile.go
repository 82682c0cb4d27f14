// Package compile turns a request into a task graph. It is pure: the same
// request and project commands give the same graph, and nothing is run.
//
// The passes, in order: tell tasks from notes (roles.go), put them in the order
// that the request states (sequence.go), bind commands (commands.go), weigh
// each type in its context (retype.go), find repairs (repairs.go), infer edges
// (edges.go) and gate what cannot be undone (gates.go). Where rules level off,
// two small linear models advise (model.go).
package compile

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
		steps = findRepairs(steps)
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
		task := taskgraph.Task{ID: s.id, Type: s.Type, Text: s.text, Run: s.run, Approval: needsApproval(s)}
		for _, check := range s.repairs {
			task.Repairs = append(task.Repairs, check.id)
		}
		result.Types[s.id] = s.Result
		result.Graph.Tasks = joins.add(result.Graph.Tasks, task, edges)
	}
	return result
}

// Types fills in the types that a graph file leaves out. It returns the
// evidence for those, and for written types that the words bear out.
func Types(g *taskgraph.Graph, explain bool) map[string]classifier.Result {
	types := map[string]classifier.Result{}
	for i := range g.Tasks {
		t := &g.Tasks[i]
		if t.Join || t.Type != "" && !explain {
			continue
		}
		result := classifier.Command(t.Run)
		if t.Text != "" {
			if byText := classifier.Classify(opening(t.Text)); t.Run == "" || !byText.Guess {
				result = byText
			}
		}
		if t.Type == "" {
			t.Type = result.Type
		}
		if t.Type == result.Type {
			types[t.ID] = result
		}
	}
	return types
}

// opening is as much of a task's text as says what it is.
func opening(text string) string {
	const enough = 4 << 10
	return strings.ToValidUTF8(text[:min(len(text), enough)], "")
}

// Edits reports whether an agent task should change files: create, modify, or
// document when it names a file or the docs.
func Edits(t *taskgraph.Task) bool {
	if t.Type != taskgraph.Document {
		return t.Type == taskgraph.Create || t.Type == taskgraph.Modify
	}
	clause := splitter.Parse(opening(t.Text))
	return writesDocs(&clause)
}

// writesDocs tells "summarize it in NOTES.md" from "summarize NOTES.md".
func writesDocs(c *splitter.Clause) bool {
	names := func(words splitter.Words) bool {
		for i := range words {
			if words[i].Kind == splitter.Path || classifier.IsDocument(&words[i]) {
				return true
			}
		}
		return words.Has("edits-docs")
	}
	if c.Verb.Has("digests") || c.Sense == "tell" || c.Sense == "tidy" {
		return names(c.Place) && !c.Place.Has("backref") && (len(c.Object) == 0 || !c.Object.Has("located") || c.Sense == "tidy")
	}
	return names(c.Main) || c.Verb.Has("documents")
}

// IsProse reports whether a piece of text, with no file changed, can be all that a task asks for: "make a title".
func IsProse(t *taskgraph.Task) bool {
	c := splitter.Parse(opening(t.Text))
	if slices.ContainsFunc(c.Words, func(w splitter.Word) bool { return w.Kind == splitter.Path }) || t.Type == taskgraph.Execute {
		return false
	}
	return t.Type == taskgraph.Document || classifier.Clause(&c).Guess && t.Type != taskgraph.Create || c.Sense != "fix" && (c.Main.Has("prose") || c.Object.Has("docs"))
}
