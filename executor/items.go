package executor

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/detoks/detoks/shell"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// This file finds the items of a fan-out. A task that lists some ends its result with {"items": [...]}, and so does a finder.

// ItemsIn returns the list that an object from CutObject has under "items", or false if it has no list of texts and numbers there.
func ItemsIn(object map[string]any) (items []string, isList bool) {
	values, isList := object["items"].([]any)
	for _, value := range values {
		switch value := value.(type) {
		case string:
			items = append(items, value)
		case json.Number:
			items = append(items, value.String())
		default:
			return nil, false
		}
	}
	return items, isList
}

// withItems returns an answer that ends with a list.
func withItems(answer string, items []string) (string, error) {
	for _, item := range items {
		if err := taskgraph.CheckItem(item); err != nil {
			return answer, err
		}
	}
	list, err := taskgraph.MarshalJSON(map[string][]string{"items": append([]string{}, items...)})
	return strings.TrimSpace(answer + "\n\n" + string(list)), err
}

// WithoutItems returns a stored result without the list that ends it.
func WithoutItems(result string) string {
	if last := strings.LastIndexByte(result, '\n') + 1; strings.HasPrefix(result[last:], `{"items":`) {
		return strings.TrimSpace(result[:last])
	}
	return result
}

// readItems takes the list back out of a stored result.
func readItems(file string, secrets *state.Secrets) ([]string, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	var list struct{ Items []string }
	if err := json.Unmarshal(data[bytes.LastIndexByte(data, '\n')+1:], &list); err != nil {
		return nil, fmt.Errorf("the list of items cannot be read: %w", err)
	}
	for n, item := range list.Items {
		// A password such as "postgres" may also be part of a file's name.
		restored, isWhole := secrets.Restore(item)
		if !isWhole {
			return nil, fmt.Errorf("the item %q holds a key or a password, which is never stored", item)
		}
		list.Items[n] = restored
	}
	return list.Items, nil
}

// output keeps what a command prints, up to the size of a graph file.
type output struct {
	bytes.Buffer
	isCut bool
}

func (o *output) Write(p []byte) (int, error) {
	o.isCut = o.isCut || o.Len()+len(p) > taskgraph.MaxFileSize
	if o.isCut {
		return len(p), nil
	}
	return o.Buffer.Write(p)
}

// printed runs an attempt's command, and returns its standard output alone, which also goes to echo.
func printed(ctx context.Context, shell Runner, a *Attempt, echo io.Writer) (string, error) {
	var out output
	running := *a
	running.Stdout = io.MultiWriter(&out, echo)
	_, err := shell.Run(ctx, &running)
	if err == nil && out.isCut {
		err = &Error{Fatal, fmt.Sprintf("its output is over the limit of %d MiB for a list of items", taskgraph.MaxFileSize>>20)}
	}
	return out.String(), err
}

// listByAgent adds an agent's list to its answer. One that has given none is asked again, unless its work may not be safe to repeat.
func listByAgent(a *Attempt, result Result) (answer string, end Ending) {
	answer, err := withItems(result.Answer, tidy(result.Items, a))
	if !result.HasItems && result.Outcome != NothingNeeded {
		answer, err = result.Answer, errors.New(`the agent's last line has no list of "items"`)
	}
	end = endingOf(err)
	if err != nil && a.Task.Access != taskgraph.ShellAccess {
		end.Verdict = CheckFailed
	}
	return answer, end
}

// find is the attempt of a finder.
func (w *Worker) find(ctx context.Context, a *Attempt, site Site) Ending {
	items, err := w.FindItems(ctx, a)
	_, unsaved := site.Capture()
	if err := cmp.Or(err, unsaved); err != nil {
		return endingOf(err)
	} else if len(items) == 0 {
		return Ending{Verdict: Needless, Reason: a.Task.ForEach.Lines + " listed no items"}
	}
	_, _ = fmt.Fprintln(a.Log, strings.Join(items, "\n"))
	answer, err := withItems("", items)
	if err != nil {
		return endingOf(err)
	}
	return Ending{Answer: answer}
}

// FindItems returns the items of the attempt's task, which has a ForEach. A glob that matches nothing is an error.
func (w *Worker) FindItems(ctx context.Context, a *Attempt) ([]string, error) {
	switch each := a.Task.ForEach; {
	case each.Files != "":
		return w.matchFiles(ctx, a, each.Files)
	case len(a.Context.Inputs) > 0:
		items, err := readItems(a.resultPath(a.Context.Inputs[0].Path), a.Secrets)
		return taskgraph.Distinct(asArguments(items, folderOf(a))), err
	}
	return taskgraph.Distinct(a.Task.ForEach.Items), nil
}

// listerOf returns the result that has the items of a finder, if there is one. A task that was repaired has listed them since.
func listerOf(run *state.Run, finder int) []Input {
	lister, isKnown := run.Plan.Index(run.Plan.Nodes[finder].ForEach.Lines)
	if !isKnown || run.Tasks[run.LastWord(lister)].Status != state.Completed {
		return nil
	}
	return []Input{InputOf(run, "", run.LastWord(lister))}
}

// ItemTasks returns what a plan is extended by, once a finder has left its result in a file. most is the limit on tasks.
func ItemTasks(plan *taskgraph.Plan, finder int, file string, secrets *state.Secrets, most int) (x taskgraph.Extension, err error) {
	items, err := readItems(file, secrets)
	if err == nil {
		x.Tasks, err = plan.Graph.ItemTasks(plan.Nodes[finder].ItemOf, items, most-len(plan.Graph.Tasks), true)
	}
	return x, err
}

// CheckLine is a task's check as its agent can type it, with the items in place of "$@" if they are plain words.
func CheckLine(task *taskgraph.Task) string { return shell.WithArguments(task.Check, task.Items) }
