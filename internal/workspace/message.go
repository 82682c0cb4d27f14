package workspace

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/detoks/detoks/taskgraph"
)

const runTrailer, taskTrailer = "Detoks-Run", "Detoks-Task"

// commitMessage has the agent's summary as its subject, or else the task's title. Its body has the task's text.
func (w *Workspace) commitMessage(task *taskgraph.Task, summary string) string {
	const longestSubject = 72
	clean := func(text string) string {
		return strings.TrimSpace(strings.ReplaceAll(w.Secrets.Hide(text), "\x00", ""))
	}
	text, summary := clean(task.Title()), strings.TrimSuffix(clean(summary), ".")
	subject, _, _ := strings.Cut(cmp.Or(summary, text), "\n")
	if runes := []rune(subject); len(runes) > longestSubject {
		subject = string(runes[:longestSubject-1]) + "…"
	}
	paragraphs := []string{subject}
	for _, whole := range []string{summary, text} {
		if whole != "" && whole != paragraphs[len(paragraphs)-1] {
			paragraphs = append(paragraphs, whole)
		}
	}
	return fmt.Sprintf("%s\n\n%s: %s\n%s: %s", strings.Join(paragraphs, "\n\n"), runTrailer, w.runID, taskTrailer, task.ID)
}

// A cluster's history holds no free words, so there the summary travels in the commit of the work.

func (w *Workspace) workMessage(name, summary string) string {
	return "Work of " + name + "\n\n" + w.Secrets.Hide(summary)
}

func (r *Repository) summaryIn(workCommit string) (string, error) {
	body, err := r.run("log", "-1", "--no-show-signature", "--format=%b", workCommit, "--")
	return strings.TrimSpace(body), err
}
