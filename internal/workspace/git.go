package workspace

import (
	"bytes"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"syscall"
)

// git runs git in one working tree. It never runs the user's hooks, and writes
// to no index but the one that it is given.
type git struct {
	dir string
	env []string
}

var gitOptions = []string{
	"-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c", "core.splitIndex=false", "-c", "index.sparse=false",
	"-c", "core.untrackedCache=false", "-c", "core.safecrlf=false", "-c", "core.ignoreStat=false", "-c", "gc.auto=0",
	"-c", "merge.directoryRenames=false", "-c", "submodule.recurse=false", "-c", "advice.addEmbeddedRepo=false",
}

// WithoutRepository drops the variables that tie git to one repository, as they are set inside a hook.
func WithoutRepository(environ []string) []string {
	return slices.DeleteFunc(slices.Clone(environ), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR"}, name)
	})
}

func gitIn(dir string, environ []string) git {
	return git{dir, append(WithoutRepository(environ), "GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0")}
}

func (g git) with(variables ...string) git { return git{g.dir, slices.Concat(g.env, variables)} }

func (g git) withIndex(index string) git { return g.with("GIT_INDEX_FILE=" + index) }

type gitError struct {
	command, message string
	exitCode         int
}

func (e *gitError) Error() string { return fmt.Sprintf("git %s: %s", e.command, e.message) }

// saysNo reports whether git answered a question with exit code 1.
func saysNo(err error) bool {
	failure, ok := errors.AsType[*gitError](err)
	return ok && failure.exitCode == 1
}

func (g git) command(args ...string) *exec.Cmd {
	cmd := exec.Command("git", slices.Concat(gitOptions, args)...)
	cmd.Dir, cmd.Env = g.dir, g.env
	// A group of its own, so that Ctrl-C does not cut a landing in half.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return cmd
}

func (g git) run(args ...string) (string, error) { return g.feed("", args...) }

func (g git) feed(input string, args ...string) (string, error) {
	cmd := g.command(args...)
	var stdout, stderr bytes.Buffer
	if cmd.Stdout, cmd.Stderr = &stdout, &stderr; input != "" {
		cmd.Stdin = strings.NewReader(input)
	}
	err := cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		name := args[slices.IndexFunc(args, func(arg string) bool { return arg != "-c" && !strings.Contains(arg, "=") })]
		err = &gitError{name, strings.Join(strings.Fields(stderr.String()), " "), exit.ExitCode()}
	}
	return strings.TrimSuffix(stdout.String(), "\n"), err
}

// list runs a command whose output is separated by NULs.
func (g git) list(args ...string) ([]string, error) {
	out, err := g.run(args...)
	return splitNUL(out), err
}

func splitNUL(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == 0 })
}

// feedList runs a command on NUL-separated input, unless there is none.
func (g git) feedList(items []string, args ...string) error {
	if len(items) == 0 {
		return nil
	}
	_, err := g.feed(strings.Join(items, "\x00")+"\x00", args...)
	return err
}

var ownIdentity = []string{"GIT_AUTHOR_NAME=detoks", "GIT_AUTHOR_EMAIL=detoks@localhost", "GIT_COMMITTER_NAME=detoks", "GIT_COMMITTER_EMAIL=detoks@localhost"}

// commit makes a commit that is on no branch.
func (g git) commit(tree, message string, parents ...string) (string, error) {
	args := []string{"commit-tree", "--no-gpg-sign", tree + "^{tree}"}
	for _, parent := range parents {
		if parent != "" {
			args = append(args, "-p", parent)
		}
	}
	return g.with(ownIdentity...).feed(message+"\n", args...)
}

// userCommit makes a commit for a branch, under the user's name if git knows it.
func (g git) userCommit(files, message, parent string) (string, error) {
	if _, err := g.run("var", "GIT_COMMITTER_IDENT"); err != nil {
		return g.commit(files, message, parent)
	}
	args := []string{"commit-tree", files}
	if parent != "" {
		args = append(args, "-p", parent)
	}
	return g.feed(message+"\n", args...)
}

// head returns the commit that is checked out, or "" before the first.
func (g git) head() (string, error) {
	commit, err := g.run("rev-parse", "--quiet", "--verify", "HEAD")
	if saysNo(err) {
		return "", nil
	}
	return commit, err
}

// merge merges two trees that both come from the commit base.
func (g git) merge(base, ours, theirs string) (tree string, conflicts []string, err error) {
	// Before 2.40, merge-tree finds the base by itself, so both sides get it as their only parent.
	sides := []string{ours, theirs}
	for i, name := range []string{"ours", "theirs"} {
		if sides[i], err = g.commit(sides[i], name, base); err != nil {
			return "", nil, err
		}
	}
	// A driver such as "keep ours" is meant for the user's branches, and here would drop a task's change.
	drivers, _ := g.list("config", "-z", "--name-only", "--get-regexp", `^merge\..*\.driver$`)
	var args []string
	for _, driver := range drivers {
		args = append(args, "-c", driver+"=git merge-file %A %O %B")
	}
	fields, err := g.list(append(args, "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", sides[0], sides[1])...)
	if saysNo(err) && len(fields) > 1 {
		return "", fields[1:], nil
	} else if err != nil {
		return "", nil, err
	}
	return fields[0], nil, nil
}

// difference is one path that two trees disagree on.
type difference struct {
	path             string
	oldMode, newMode string
	oldBlob, newBlob string
}

const (
	absent  = "000000"
	symlink = "120000"
	gitlink = "160000"
)

func (g git) differences(from, to string) ([]difference, error) {
	fields, err := g.list("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", from, to)
	var all []difference
	for pair := range slices.Chunk(fields, 2) {
		meta := strings.Fields(strings.TrimPrefix(pair[0], ":"))
		all = append(all, difference{pair[1], meta[0], meta[1], meta[2], meta[3]})
	}
	return all, err
}

func pathsOf(differences []difference) []string {
	paths := make([]string, len(differences))
	for i, d := range differences {
		paths[i] = d.path
	}
	return paths
}

// setEntries gives the index the new side of each difference.
func (g git) setEntries(differences []difference) error {
	entries := make([]string, len(differences))
	for i, d := range differences {
		entries[i] = d.newMode + " " + d.newBlob + "\t" + d.path
	}
	return g.feedList(entries, "update-index", "-z", "--index-info")
}
