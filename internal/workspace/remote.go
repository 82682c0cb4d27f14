package workspace

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// Remote is the git remote through which a run moves between machines. Each Remote value pushes only
// to refs of its own, which only grow. So a worker that was given up for lost can overwrite nothing.
type Remote struct {
	URL, RunID string
	// local is where commits are made and pushed from, and mirror where they are fetched to.
	local, mirror git

	name string
	// fetched holds commits that are known to be here.
	fetched sync.Map

	// mu guards the tips of the chains, and pushing those that the remote is known to have.
	mu, pushing  sync.Mutex
	tips, pushed map[Shelf]string
}

// Shelf keeps code apart from text, so that reading a run's output does not download the project.
type Shelf string

// The shelves.
const (
	Code Shelf = "code"
	Text Shelf = "text"
)

// Refspec fetches all of a run that is on the shelf.
func (s Shelf) Refspec(runID string) string {
	return fmt.Sprintf("%[1]s%[2]s/*:%[1]s%[2]s/*", refsOf(runID), s)
}

func newRemote(address, runID string, g git) *Remote {
	return &Remote{URL: address, RunID: runID, local: g, mirror: g, name: strings.ToLower(rand.Text()[:12]), tips: map[Shelf]string{}}
}

// OpenRemote keeps what it fetches in the folder mirror, which several runs may share.
func OpenRemote(address, runID, mirror string, environ []string) (*Remote, error) {
	if err := os.MkdirAll(mirror, 0o700); err != nil {
		return nil, err
	}
	g := gitIn(mirror, environ)
	r := newRemote(address, runID, g)
	return r, r.locked(func() error {
		_, err := g.run("init", "--quiet", "--bare")
		return err
	})
}

func (r *Remote) locked(do func() error) error {
	release, err := state.Lock(context.Background(), filepath.Join(r.mirror.dir, "detoks.lock"), true)
	if err != nil {
		return err
	}
	defer release()
	return do()
}

// Remote takes a remote's name or address, and checks that a new branch can be made there.
func (r *Repository) Remote(name, runID, branch string) (*Remote, error) {
	address, err := r.run("remote", "get-url", "--", name)
	if err != nil {
		address = name
	}
	if parsed, err := url.Parse(address); err == nil && parsed.User != nil && strings.HasPrefix(parsed.Scheme, "http") {
		return nil, errors.New("the remote's address holds a login, which would be stored with the run; give it without, and let git's credential helper supply one")
	}
	if local := filepath.Join(r.dir, address); !filepath.IsAbs(address) && exists(local) {
		address = local
	}
	if err := r.checkBranchName(branch); err != nil {
		return nil, err
	}
	if taken, err := r.run("ls-remote", "--", address, "refs/heads/"+branch); err != nil {
		return nil, fmt.Errorf("cannot reach the remote %s: %w", name, err)
	} else if taken != "" {
		return nil, fmt.Errorf("the remote has a branch %s; --branch needs a new name", branch)
	}
	return newRemote(address, runID, r.git), nil
}

// Tracked commits the files that git tracks, as they are now, and those under the named paths.
// No other file is meant for a remote; left lists them. A clean working directory gives HEAD itself.
func (r *Repository) Tracked(named []string) (commit string, left []string, err error) {
	scratch, err := os.MkdirTemp("", "detoks-")
	if err != nil {
		return "", nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	index := r.withIndex(filepath.Join(scratch, "index")).with("GIT_LITERAL_PATHSPECS=1")
	head, err := r.head()
	if err != nil || head == "" {
		return "", nil, errors.Join(err, errors.New("the repository has no commit for a branch to start from"))
	}
	if err := copyFile(r.index, filepath.Join(scratch, "index")); err != nil {
		return "", nil, err
	}
	if _, err := index.run("add", "--update"); err != nil {
		return "", nil, err
	}
	named = slices.DeleteFunc(slices.Clone(named), func(path string) bool { return !strings.HasPrefix(path, r.dir+"/") })
	if err := index.feedList(named, "add", "--force", "--pathspec-from-file=-", "--pathspec-file-nul"); err != nil {
		return "", nil, err
	}
	if left, err = index.list("ls-files", "-z", "--others", "--exclude-standard", "--directory", "--no-empty-directory"); err != nil {
		return "", nil, err
	}
	files, err := index.run("write-tree")
	if committed, _ := r.run("rev-parse", head+"^{tree}"); err != nil || files == committed {
		return head, left, err
	}
	commit, err = r.userCommit(files, "Add uncommitted changes that a detoks run builds on", head)
	return commit, left, err
}

// Top is the folder that holds the repository's files.
func (r *Repository) Top() string { return r.dir }

// AddedKey returns the name of a secret that the commits after since, up to commit, add to a file.
func (r *Remote) AddedKey(secrets *state.Secrets, since, commit string) (string, error) {
	patch, err := r.local.run("log", "--format=", "-m", "--patch", "--unified=0", "--text", "--no-color", "--no-ext-diff", "--no-textconv", since+".."+commit, "--")
	for line := range strings.Lines(patch) {
		if name := secrets.KeyIn(line); name != "" && line[0] == '+' {
			return name, nil
		}
	}
	return "", err
}

// Push makes commits reachable on the remote; "" is passed over. They become parents of one
// commit at the end of a chain, because with a ref for each, every push would list all before it.
func (r *Remote) Push(commits map[Shelf]string) error {
	if err := r.chain(commits); err != nil {
		return err
	}
	// Those who wait here for their turn share the next push.
	r.pushing.Lock()
	defer r.pushing.Unlock()
	r.mu.Lock()
	tips := maps.Clone(r.tips)
	r.mu.Unlock()
	var refspecs []string
	for shelf, tip := range tips {
		if tip != r.pushed[shelf] {
			refspecs = append(refspecs, fmt.Sprintf("%s:%s%s/%s", tip, refsOf(r.RunID), shelf, r.name))
		}
	}
	if len(refspecs) == 0 {
		return nil
	}
	_, err := r.local.run(append([]string{"push", "--quiet", "--no-follow-tags", "--", r.URL}, refspecs...)...)
	if err == nil {
		r.pushed = tips
	}
	return err
}

func (r *Remote) chain(commits map[Shelf]string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for shelf, commit := range commits {
		if commit == "" {
			continue
		}
		tip, err := r.local.commit(commit, "Kept for detoks run "+r.RunID, r.tips[shelf], commit)
		if err != nil {
			return err
		}
		r.tips[shelf] = tip
	}
	return nil
}

// Publish moves a branch forward to a commit.
func (r *Remote) Publish(commit, branch string) error {
	if err := r.Fetch(Code, commit); err != nil {
		return err
	}
	_, err := r.local.run("push", "--quiet", "--no-follow-tags", "--", r.URL, commit+":refs/heads/"+branch)
	return err
}

// Fetch gets a shelf, unless the commits are here already.
func (r *Remote) Fetch(shelf Shelf, commits ...string) error {
	commits = slices.DeleteFunc(commits, func(commit string) bool {
		_, here := r.fetched.Load(commit)
		return here
	})
	if len(commits) == 0 {
		return nil
	}
	// Under the lock, so that a commit that is half fetched is not taken for a whole one.
	return r.locked(func() error {
		answers, err := r.local.feed(strings.Join(commits, "\n")+"\n", "cat-file", "--batch-check")
		if err == nil && strings.Contains(answers, " missing") {
			_, err = r.mirror.run("fetch", "--quiet", "--no-tags", "--", r.URL, shelf.Refspec(r.RunID))
		}
		for _, commit := range commits {
			if err == nil {
				r.fetched.Store(commit, nil)
			}
		}
		return err
	})
}

// CheckOut makes a repository of a commit in the new folder dir. The Remote then works from there.
func (r *Remote) CheckOut(commit, dir string) error {
	if err := r.Fetch(Code, commit); err != nil {
		return err
	}
	if _, err := r.mirror.run("init", "--quiet", dir); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, ".git/objects/info/alternates"), []byte(filepath.Join(r.mirror.dir, "objects")+"\n"), 0o600); err != nil {
		return err
	}
	r.local.dir = dir
	_, err := r.local.run("checkout", "--quiet", "--detach", commit)
	return err
}

// Store makes a commit of some texts by their names, to be pushed.
func (r *Remote) Store(files map[string]string) (string, error) {
	var entries strings.Builder
	for name, text := range files {
		blob, err := r.local.feed(text, "hash-object", "-w", "--stdin")
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&entries, "100644 blob %s\t%s\n", blob, name)
	}
	tree, err := r.local.feed(entries.String(), "mktree")
	if err != nil {
		return "", err
	}
	return r.local.commit(tree, "Files of detoks run "+r.RunID)
}

// Extract writes files that were stored into dir. commits holds, by each file's name, the commit that may have it.
func (r *Remote) Extract(dir string, commits map[string]string) error {
	var names, ids []string
	var asked strings.Builder
	for name, commit := range commits {
		if commit != "" && filepath.IsLocal(name) && !exists(filepath.Join(dir, name)) {
			names, ids = append(names, name), append(ids, commit)
			asked.WriteString(commit + ":" + name + "\n")
		}
	}
	slices.Sort(ids)
	if err := errors.Join(os.MkdirAll(dir, 0o700), r.Fetch(Text, slices.Compact(ids)...)); err != nil || len(names) == 0 {
		return err
	}
	cmd := r.local.command("cat-file", "--batch=%(objectsize)")
	cmd.Stdin = strings.NewReader(asked.String())
	pipe, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	stream := bufio.NewReader(pipe)
	for _, name := range names {
		header, _ := stream.ReadString('\n')
		var size int64
		if _, absent := fmt.Sscanf(header, "%d\n", &size); absent == nil {
			err = errors.Join(err, writeWhole(filepath.Join(dir, name), io.LimitReader(stream, size)))
			_, _ = stream.Discard(1)
		}
	}
	_ = pipe.Close()
	return errors.Join(err, cmd.Wait())
}

// writeWhole never shows half a file to another attempt that needs it too.
func writeWhole(path string, content io.Reader) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".part-*")
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// MergeOnto returns the commit that adds a change to head, by the merge that lands one in a working directory.
func (w *Workspace) MergeOnto(head string, task *taskgraph.Task, change *state.Change) (string, error) {
	files, conflicts, err := w.repo.merge(change.Base, head, change.Result)
	if err != nil {
		return "", err
	} else if len(conflicts) > 0 {
		return "", &executor.Error{Verdict: executor.Outrun, Reason: fmt.Sprintf("its change to %s conflicts with that of another task", brief(conflicts))}
	}
	if before, err := w.repo.run("rev-parse", head+"^{tree}"); err != nil || before == files {
		return head, err
	}
	return w.repo.userCommit(files, w.commitMessage(task), head)
}
