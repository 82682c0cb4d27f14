package workspace

import (
	"bytes"
	"errors"
	"fmt"
	"io"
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
	// settings go over the configuration, each as KEY=VALUE.
	settings []string
}

var ownSettings = []string{
	"core.hooksPath=/dev/null", "core.fsmonitor=false", "core.splitIndex=false", "index.sparse=false",
	"core.untrackedCache=false", "core.safecrlf=false", "core.ignoreStat=false", "gc.auto=0",
	"merge.directoryRenames=false", "submodule.recurse=false", "core.quotePath=false",
	// detoks writes and reads messages in UTF-8, and git would label them with the user's encoding unconverted.
	"i18n.commitEncoding=UTF-8", "i18n.logOutputEncoding=UTF-8",
	// By default git syncs neither loose objects nor refs, and a power cut could leave a ref that names nothing.
	"core.fsync=committed", "core.fsyncMethod=batch",
}

// WithoutRepository drops the variables that tie git to one repository, as they are set inside a hook.
func WithoutRepository(environ []string) []string {
	return slices.DeleteFunc(slices.Clone(environ), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR"}, name)
	})
}

func gitIn(dir string, environ []string) git {
	return git{dir: dir, env: append(WithoutRepository(environ), "GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0")}
}

func (g git) at(dir string) git {
	g.dir = dir
	return g
}

func (g git) with(variables ...string) git {
	g.env = slices.Concat(g.env, variables)
	return g
}

func (g git) set(settings ...string) git {
	g.settings = slices.Concat(g.settings, settings)
	return g
}

func (g git) withIndex(index string) git { return g.with("GIT_INDEX_FILE=" + index) }

// in runs git on the files of workTree, with the settings and objects of the repository at dotGit.
func (g git) in(workTree, dotGit string) git {
	return g.at(workTree).with("GIT_DIR="+dotGit, "GIT_WORK_TREE="+workTree)
}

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
	var options []string
	for _, setting := range slices.Concat(ownSettings, g.settings) {
		options = append(options, "-c", setting)
	}
	cmd := exec.Command("git", append(options, args...)...)
	cmd.Dir, cmd.Env = g.dir, g.env
	// A group of its own, so that Ctrl-C does not cut a landing in half.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return cmd
}

func (g git) run(args ...string) (string, error) { return g.feed("", args...) }

func (g git) feed(input string, args ...string) (string, error) {
	var stdin io.Reader
	if input != "" {
		stdin = strings.NewReader(input)
	}
	var stdout strings.Builder
	err := g.stream(stdin, &stdout, args...)
	return strings.TrimSuffix(stdout.String(), "\n"), err
}

// output is run for content, of which every byte counts.
func (g git) output(args ...string) ([]byte, error) {
	var stdout bytes.Buffer
	err := g.stream(nil, &stdout, args...)
	return stdout.Bytes(), err
}

func (g git) stream(stdin io.Reader, stdout io.Writer, args ...string) error {
	cmd := g.command(args...)
	var stderr strings.Builder
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, &stderr
	err := cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return &gitError{args[0], strings.Join(strings.Fields(stderr.String()), " "), exit.ExitCode()}
	}
	return err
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

// commit makes a commit that is on no branch, and so is never signed.
func (g git) commit(tree, message string, parents ...string) (string, error) {
	return g.with(ownIdentity...).feed(message+"\n", append(commitTree(tree, parents), "--no-gpg-sign")...)
}

func commitTree(tree string, parents []string) []string {
	args := []string{"commit-tree", tree + "^{tree}"}
	for _, parent := range parents {
		if parent != "" {
			args = append(args, "-p", parent)
		}
	}
	return args
}

// head returns the commit that is checked out, or "" before the first.
func (g git) head() (string, error) { return g.resolve("HEAD") }

// resolve returns "" for a ref that does not exist.
func (g git) resolve(ref string) (string, error) {
	commit, err := g.run("rev-parse", "--quiet", "--verify", ref)
	if saysNo(err) {
		return "", nil
	}
	return commit, err
}

// tips returns the commits of those refs that exist.
func (g git) tips(refs ...string) (map[string]string, error) {
	out, err := g.run(append([]string{"for-each-ref", "--format=%(refname) %(objectname)"}, refs...)...)
	tips := map[string]string{}
	for pair := range slices.Chunk(strings.Fields(out), 2) {
		tips[pair[0]] = pair[len(pair)-1]
	}
	return tips, err
}

// merge merges two trees that both come from the commit base.
func (g git) merge(base, ours, theirs string) (tree string, conflicts []string, err error) {
	// Before 2.40, merge-tree finds the base by itself, so both sides get it as their only parent.
	sides := []string{ours, theirs}
	for i, name := range []string{"ours", "theirs"} {
		sides[i], err = g.commit(sides[i], name, base)
		if err != nil {
			return "", nil, err
		}
	}
	// A driver such as "keep ours" is meant for the user's branches, and here would drop a task's change.
	drivers, _ := g.list("config", "-z", "--name-only", "--get-regexp", `^merge\..*\.driver$`)
	for _, driver := range drivers {
		g = g.set(driver + "=git merge-file %A %O %B")
	}
	return g.mergeTree(sides[0], sides[1])
}

// mergeTree merges two commits. With conflicts, the tree has markers in those files.
func (g git) mergeTree(ours, theirs string) (tree string, conflicts []string, err error) {
	fields, err := g.list("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs)
	if saysNo(err) && len(fields) > 1 {
		return fields[0], fields[1:], nil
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
	absent     = "000000"
	subtree    = "040000"
	plainFile  = "100644"
	executable = "100755"
	symlink    = "120000"
	gitlink    = "160000"
)

func (g git) differences(from, to string, options ...string) ([]difference, error) {
	fields, err := g.list(slices.Concat([]string{"diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none"}, options, []string{from, to})...)
	var all []difference
	for pair := range slices.Chunk(fields, 2) {
		meta := strings.Fields(strings.TrimPrefix(pair[0], ":"))
		all = append(all, difference{pair[1], meta[0], meta[1], meta[2], meta[3]})
	}
	return all, err
}
