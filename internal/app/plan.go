package app

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/detoks/detoks/compiler"
	"github.com/detoks/detoks/internal/plans"
	"github.com/detoks/detoks/state"
)

// readPlan returns nil for input that is no plan.
func (a *App) readPlan(in Input, name, text string, isGraph bool) (*plans.Outline, error) {
	if isGraph != strings.HasPrefix(strings.TrimSpace(text), "{") || !isGraph && len(text) > compiler.MaxRequestSize {
		return nil, nil
	}
	source := plans.Source{Name: name, Text: text, Tag: in.Tag, CurrentTag: currentTag(a.path(in.File))}
	if a.isRereadable(in.File) {
		place, err := usersPlan(a.path(in.File))
		if err == nil {
			source, err = place.complete(source)
		}
		if err != nil {
			return nil, err
		}
	}
	outline, err := plans.Read(source)
	if source.IsFolder && outline == nil && err == nil {
		return nil, fmt.Errorf("%s is a directory with no GSD plans or Backlog.md tasks in it", name)
	}
	// Checkboxes that are typed or piped in are a request, in which a ticked one is background.
	if outline == nil || outline.Format == plans.Checklist && !a.isRegular(in.File) {
		return nil, err
	}
	if len(in.unticked) == 0 {
		return outline, nil
	}
	return plans.Read(source.With(outline.Rewrite(untick(in.unticked))))
}

// currentTag reads the tag that Taskmaster is on, from beside its tasks folder.
func currentTag(tasksFile string) string {
	var saved struct{ CurrentTag string }
	if data, err := os.ReadFile(filepath.Join(filepath.Dir(tasksFile), "..", "state.json")); err == nil {
		_ = json.Unmarshal(data, &saved)
	}
	return saved.CurrentTag
}

const specificationOpening = " Its specification is in "

func (a *App) compilePlan(in Input, outline *plans.Outline) (Compiled, error) {
	settings, err := a.configure()
	if err != nil {
		return Compiled{}, err
	}
	graph, types, err := outline.Graph(settings.commands().ByName())
	for _, warning := range outline.Warnings {
		a.Notify(warning.String())
	}
	if err != nil || !a.isRereadable(in.File) {
		return Compiled{Graph: graph, Types: types}, err
	}
	if in.recorded != nil {
		keepTypes(graph, in.recorded, true)
	}
	note := fmt.Sprintf("The tasks come from the %s plan %s.", outline.Format, in.File)
	var beside []string
	for _, file := range specifications(a.path(in.File)) {
		within, _ := filepath.Rel(a.Dir, file)
		beside = append(beside, within)
	}
	if len(beside) > 0 {
		note += specificationOpening + strings.Join(beside, ", ") + "."
	}
	graph.Notes = slices.Insert(graph.Notes, 0, note+" Read what your task needs, and leave the plan's checkboxes and statuses to detoks.")

	list := &state.TaskList{Tag: outline.Tag, Issues: outline.OpenIssues(), Marks: map[string]map[string]string{}}
	for id, marks := range outline.Marks() {
		for _, mark := range marks {
			if mark.Text != mark.Done {
				if list.Marks[id] == nil {
					list.Marks[id] = map[string]string{}
				}
				list.Marks[id][mark.Key] = mark.Text
				if mark.File != "" {
					list.Files = append(list.Files, mark.File)
				}
			}
		}
	}
	list.Files = slices.Compact(slices.Sorted(slices.Values(list.Files)))
	return Compiled{Graph: graph, Types: types, list: list}, nil
}

// specifications returns the files that the planning tools keep beside a plan.
func specifications(plan string) []string {
	if (planPlace{path: plan}).isFolder() {
		return nil
	}
	var found []string
	for name := range strings.FieldsSeq(`spec.md plan.md requirements.md design.md proposal.md research.md data-model.md quickstart.md contracts specs ../docs/prd.txt ../docs/prd.md`) {
		path := filepath.Join(filepath.Dir(plan), name)
		if _, err := os.Stat(path); err == nil && path != plan && strings.HasPrefix(name, "..") == (filepath.Ext(plan) == ".json") {
			found = append(found, path)
		}
	}
	return found
}
