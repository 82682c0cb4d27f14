package runner

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/shell"
)

// shellRules tell an agent with a free shell where it is, and what is its to commit.
func shellRules(a *executor.Attempt) []string {
	if a.Context.IsOnBranch {
		return []string{
			"You may run what this task asks for, a commit too.",
			"What earlier tasks changed is committed already, so a commit of it needs nothing more. Stay on the branch or commit that is checked out.",
		}
	}
	rules := []string{"You are in the user's own working directory, and may run what this task asks for, a commit too."}
	if len(a.Context.Changed) == 0 {
		return rules
	}
	return append(rules,
		"Earlier tasks changed these files, named from the top of the repository: "+changedFiles(a),
		"Every other change, staged or not, is the user's own. Unless your task names it, do not commit, stage, unstage, stash or revert it. "+
			"To commit, use `git add -- FILES` and then `git commit --only -- FILES`, and leave out what git ignores.")
}

// changedFiles puts a long list in a file.
func changedFiles(a *executor.Attempt) string {
	const mostListed = 100
	files := a.Context.Changed
	if len(files) > mostListed && a.Results != "" {
		list := filepath.Join(a.Results, fmt.Sprint(a.Number, ".changed"))
		if os.WriteFile(list, []byte(strings.Join(files, "\n")+"\n"), 0o600) == nil {
			return fmt.Sprintf("the %d that %s lists, one to a line", len(files), list)
		}
	}
	quoted := make([]string, len(files))
	for n, file := range files {
		quoted[n] = shell.Quote(file)
	}
	return strings.Join(quoted, " ")
}
