package app

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/detoks/detoks/classifier"
	"github.com/detoks/detoks/compiler"
	"github.com/detoks/detoks/internal/plans"
	"github.com/detoks/detoks/internal/textfile"
	"github.com/detoks/detoks/lazy"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// Input is a request, or a file that holds a request or a graph.
type Input struct {
	Request string
	// File is "-" for Stdin.
	File  string
	Stdin io.Reader
	// Attach names files of material for the agents, with "-" for Stdin. With IsPiped, Stdin is material if it sends anything.
	Attach  []string
	IsPiped bool
	// Explain asks for the evidence behind the types that a graph file states.
	Explain bool
	// Tag picks a list in a Taskmaster file.
	Tag  string
	Part taskgraph.Part
	// Review names a runner to review every editing task.
	Review string
	Goals  taskgraph.Goals
	// Each is a glob and EachLine a command, for each of whose items a request is done. Batch gives each task that many.
	Each, EachLine string
	Batch          int
	// Branch is the run's. If it holds {item}, no step is left for after the items.
	Branch string
	// Gate applies the compiler's gates to a graph that did not come from it.
	Gate bool
	// Planner, unless nil, has a model plan a request, or order a plan.
	Planner *Planner

	// unticked holds the marks to read as they were before a run ticked them.
	unticked map[string]string
	// recorded is the graph of the run that is being resumed.
	recorded *taskgraph.Graph
	// needs holds the edges that a model gave that run.
	needs plans.Needs
}

// Compiled is a valid graph and where it came from.
type Compiled struct {
	Graph *taskgraph.Graph
	Types map[string]classifier.Result
	// Source is the file that a resume can read again, relative to the project's root.
	Source string

	isRequest, isRecorded bool
	part                  taskgraph.Part
	review                string
	goals                 taskgraph.Goals
	gate                  bool
	list                  *state.TaskList
	planning              *state.Usage
	each, eachLine        string
	batch                 int
	// planner names the conversation in which a model planned it.
	planner string
}

const stdinName = "<stdin>"

// Compile turns any input into a graph. Without a Planner, it reads files and runs nothing.
func (a *App) Compile(ctx context.Context, in Input) (Compiled, error) {
	if err := in.checkEach(); err != nil {
		return Compiled{}, err
	}
	compiled, err := a.compileWhole(ctx, in)
	if err != nil {
		return Compiled{}, err
	}
	// A model would not give the same graph twice, so a resume keeps the one that it gave.
	if a.isRereadable(in.File) && (in.Planner == nil || compiled.list != nil) {
		compiled.Source, err = filepath.Rel(a.Root, a.path(in.File))
		if err != nil {
			return Compiled{}, err
		}
	}
	if in.Gate && in.File != "" {
		compiler.Gate(compiled.Graph)
	}
	compiled.part, compiled.review, compiled.gate, compiled.goals = in.Part, in.Review, in.Gate, in.Goals
	compiled.each, compiled.eachLine, compiled.batch = in.Each, in.EachLine, in.Batch
	in.Goals, err = in.applyToFanOuts(compiled.Graph)
	if err != nil {
		return Compiled{}, err
	}
	a.noteStrayMark(compiled.Graph)
	compiled.Graph, err = in.Part.Of(withReviews(compiled.Graph, in.Review))
	if err == nil && in.Goals != (taskgraph.Goals{}) {
		compiled.Graph = withReviews(in.Goals.AddTo(compiled.Graph), in.Review)
		err = taskgraph.DAGValidator{}.Validate(compiled.Graph).Err()
	}
	if err != nil {
		return compiled, err
	}
	return compiled, a.attach(compiled.Graph, in)
}

// Edited returns what the user made of a graph in an editor. If that is not valid, it returns the graph as it was.
func (a *App) Edited(was Compiled, text []byte) (Compiled, error) {
	text, err := textfile.Read("the plan", bytes.NewReader(text), taskgraph.MaxFileSize)
	if err != nil {
		return was, err
	}
	edited, err := a.compileGraph("the plan", text, Input{})
	if err != nil || reflect.DeepEqual(edited.Graph.Tasks, was.Graph.Tasks) && slices.Equal(edited.Graph.Notes, was.Graph.Notes) {
		return was, err
	}
	edited.planning, edited.planner = was.planning, was.planner
	if was.Source != "" {
		a.Notify("the edited graph is no longer tied to " + was.Source + ", which will not be ticked or read again")
	}
	return edited, nil
}

func (a *App) compileWhole(ctx context.Context, in Input) (Compiled, error) {
	compileRequest := func(request string) (Compiled, error) { return a.compileRequest(request, in.each()) }
	if in.Planner != nil {
		compileRequest = func(goal string) (Compiled, error) { return a.propose(ctx, strings.TrimSpace(goal), in.Planner) }
	}
	if in.File == "" && in.Request == "" && in.Goals.Until != "" && !in.namesItems() {
		return Compiled{Graph: &taskgraph.Graph{}}, nil
	}
	if in.File == "" {
		if !utf8.ValidString(in.Request) {
			return Compiled{}, errors.New("the request is not UTF-8 text")
		}
		return compileRequest(strings.TrimPrefix(in.Request, "\ufeff"))
	}
	name, data, isGraph, err := a.read(in)
	if err != nil {
		return Compiled{}, err
	}
	outline, err := a.readPlan(in, name, string(data), isGraph)
	// Numbered steps may be the work for each item.
	if outline != nil && outline.Format == plans.Numbered && in.namesItems() {
		outline = nil
	}
	switch {
	case err != nil:
		return Compiled{}, err
	case in.Tag != "" && (outline == nil || outline.Tag == ""):
		return Compiled{}, fmt.Errorf("--tag is for a Taskmaster file, which %s is not", name)
	case in.Planner != nil && isGraph && outline == nil:
		return Compiled{}, fmt.Errorf("--planner model is for a goal or a plan, and %s is a graph already", name)
	case in.namesItems() && (isGraph || outline != nil):
		return Compiled{}, fmt.Errorf(`--each and --each-line are for a request, and %s has its tasks already; in a graph file, give a task "for_each"`, name)
	case outline != nil:
		compiled, err := a.compilePlan(in, outline)
		if err != nil {
			return compiled, err
		}
		return a.reorder(ctx, in, outline, compiled)
	case isGraph:
		return a.compileGraph(name, data, in)
	}
	compiled, err := compileRequest(string(data))
	if err == nil && in.Planner == nil && plans.IsDocument(string(data), len(compiled.Graph.Tasks)) {
		return a.keepWhole(name, compiled, in)
	}
	if err != nil && a.settings != nil {
		err = fmt.Errorf("%s: %w", name, err)
	}
	return compiled, err
}

// isRegular reports whether input is a file that can be read again.
func (a *App) isRegular(file string) bool {
	info, err := os.Stat(a.path(file))
	return err == nil && info.Mode().IsRegular() && file != "-" && !strings.HasPrefix(a.path(file), "/dev/")
}

func (a *App) isFolder(file string) bool {
	return file != "" && file != "-" && planPlace{path: a.path(file)}.isFolder()
}

// isRereadable reports whether input is a file or a folder that can be read again.
func (a *App) isRereadable(file string) bool { return a.isRegular(file) || a.isFolder(file) }

func (a *App) path(file string) string {
	if filepath.IsAbs(file) {
		return file
	}
	return filepath.Join(a.Dir, file)
}

func (a *App) read(in Input) (name string, data []byte, isGraph bool, err error) {
	if in.File == "-" {
		data, err = textfile.Read(stdinName, in.Stdin, taskgraph.MaxFileSize)
		return stdinName, data, opensAsGraph(data), err
	}
	if a.isFolder(in.File) {
		return in.File, nil, false, nil
	}
	limit := compiler.MaxRequestSize
	isGraph = slices.Contains([]string{".yaml", ".yml", ".json", ".jsonl"}, strings.ToLower(filepath.Ext(in.File)))
	if isGraph {
		limit = taskgraph.MaxFileSize
	}
	data, err = textfile.ReadFile(in.File, a.path(in.File), limit)
	// `-f <(detoks compile …)` has no name to go by.
	return in.File, data, isGraph || strings.HasPrefix(in.File, "/dev/") && opensAsGraph(data), err
}

var (
	graphOpening = lazy.Regexp(`^(?:\s*#.*\n|\s*---\s*\n)*\s*(?:\{\s*)?["']?(version|request|notes|tasks|stages|sentences)["']?\s*:\s*(\d+\s*[,\n])?`)
	tasksKey     = lazy.Regexp(`(?m)(?:^|[\s{,])["']?(?:tasks|sentences|userStories)["']?\s*:`)
	idKey        = lazy.Regexp(`(?m)(?:^|[\s{,])["']?(?:id|run|sentences)["']?\s*:`)
)

// opensAsGraph tells a graph or a JSON plan from a request that merely starts with "tasks:", or with pasted JSON or YAML.
func opensAsGraph(data []byte) bool {
	const enough = 64 << 10
	opening := graphOpening.FindSubmatch(data[:min(len(data), enough)])
	isObject := bytes.HasPrefix(bytes.TrimSpace(data), []byte("{"))
	switch {
	case isObject && plans.IsBeads(string(data)):
		return true
	case opening == nil && !isObject, isObject && isFollowedByText(data):
		return false
	case opening != nil && string(opening[1]) == "version" && bytes.Equal(bytes.Trim(opening[2], ", \n"), []byte("1")):
		return true
	}
	return tasksKey.Match(data) && (isObject || idKey.Match(data) || len(opening[2]) > 0)
}

// isFollowedByText reports whether more comes after a whole JSON value, as in a log or a question about one.
func isFollowedByText(data []byte) bool {
	values := json.NewDecoder(bytes.NewReader(data))
	return len(data) <= compiler.MaxRequestSize && values.Decode(new(json.RawMessage)) == nil && values.More()
}

func (a *App) compileGraph(name string, data []byte, in Input) (Compiled, error) {
	file, err := taskgraph.Read(name, data)
	if err != nil {
		return Compiled{}, err
	}
	if file.Graph == nil {
		return a.compileRequest(strings.Join(file.Sentences, "\n\n"), in.each())
	}
	for _, misplaced := range marksInCommands(file.Graph) {
		a.Notify(misplaced)
	}
	if in.recorded != nil {
		keepTypes(file.Graph, in.recorded, false)
	}
	return Compiled{Graph: file.Graph, Types: compiler.Complete(file.Graph, in.Explain)}, nil
}

// keepTypes gives a task that states no type the type and access that it has run with, which a newer compiler might not.
// In a task list, all of them areGuessed.
func keepTypes(g, recorded *taskgraph.Graph, areGuessed bool) {
	ranAs := map[[2]string]*taskgraph.Task{}
	for i, t := range recorded.Tasks {
		ranAs[[2]string{t.Text, t.Run}] = &recorded.Tasks[i]
	}
	for i := range g.Tasks {
		t := &g.Tasks[i]
		if was := ranAs[[2]string{t.Text, t.Run}]; was != nil && areGuessed {
			t.Type, t.Access, t.MustRun = was.Type, was.Access, was.MustRun
		} else if was != nil && t.Type == "" {
			t.Type, t.Access = was.Type, cmp.Or(t.Access, was.Access)
		}
	}
}

func (a *App) compileRequest(request string, each compiler.Each) (Compiled, error) {
	settings, err := a.configure()
	if err != nil {
		return Compiled{}, err
	}
	result, err := compiler.RequestFor(request, settings.commands().ByName(), each)
	for _, notice := range result.Notices {
		a.Notify(notice)
	}
	return Compiled{Graph: result.Graph, Types: result.Types, isRequest: true}, err
}

// keepWhole makes one task of a document that is no known plan, whatever the request compiler has made of it.
func (a *App) keepWhole(name string, compiled Compiled, in Input) (Compiled, error) {
	text, task := compiled.Graph.Request, compiled.Graph.Tasks[0]
	isOneTask := len(compiled.Graph.Tasks) == 1 && task.NeedsAgent() && (task.ForEach == nil || in.namesItems())
	if !isOneTask {
		// An editor cannot deploy or publish, so it needs none of the parts' gates.
		whole := taskgraph.Task{ID: "t1", Type: taskgraph.Modify}
		if !slices.ContainsFunc(compiled.Graph.Tasks, func(t taskgraph.Task) bool { return t.AccessOrDefault() != taskgraph.ReadAccess }) {
			whole.Type = taskgraph.Analyze
		}
		task, compiled.Types = whole, map[string]classifier.Result{whole.ID: {Type: whole.Type, Guess: true}}
	}
	task.Text = text
	if in.namesItems() {
		// Only the fan-out is wanted, which the flags alone decide.
		each, err := a.compileRequest("Edit "+taskgraph.ItemMark, in.each())
		if err != nil {
			return Compiled{}, err
		}
		last := &each.Graph.Tasks[len(each.Graph.Tasks)-1]
		last.Type, last.Access, last.Approval = task.Type, task.Access, task.Approval
		last.Text, each.Graph.Request = "Do this for "+taskgraph.ItemMark+":\n\n"+text, text
		return each, nil
	}
	compiled.Graph = &taskgraph.Graph{Request: text, Tasks: []taskgraph.Task{task}}
	compiler.Complete(compiled.Graph, false)
	a.Notify(name + " is not in a plan format that detoks knows, so it is one task; --planner model has a model split it")
	return compiled, nil
}

// withReviews returns the graph with a reviewer for each editing task that has none.
func withReviews(g *taskgraph.Graph, reviewer string) *taskgraph.Graph {
	if reviewer == "" {
		return g
	}
	// A review would stand between a check and its repair, or a list and its fan-out.
	isExempt := map[string]bool{}
	for _, task := range g.Tasks {
		for _, id := range task.Repairs {
			isExempt[id] = true
		}
		if task.ForEach != nil {
			isExempt[task.ForEach.Lines] = true
		}
	}
	reviewed := g.Clone()
	for i := range reviewed.Tasks {
		if task := &reviewed.Tasks[i]; task.NeedsAgent() && task.AccessOrDefault() == taskgraph.EditAccess && !isExempt[task.ID] {
			task.Review = cmp.Or(task.Review, reviewer)
		}
	}
	return reviewed
}
