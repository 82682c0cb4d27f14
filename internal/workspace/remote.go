package workspace

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/detoks/detoks/state"
)

// Remote is the git remote through which a run moves between machines. Each Remote value pushes only
// to refs of its own, which only grow. So a worker that was given up for lost can overwrite nothing.
type Remote struct {
	URL, RunID string
	// local is where commits are made and pushed from, and mirror where they are fetched to.
	local, mirror git

	// lfsRemote is what git-lfs calls the remote, and lfsObjects the folder of local's large files.
	lfsRemote, lfsObjects string

	name string
	// fetched holds commits that are known to be here.
	fetched sync.Map

	// mu guards the tips of the chains, and pushing those that the remote is known to have.
	mu, pushing  sync.Mutex
	tips, pushed map[RefKind]string
}

// RefKind keeps code apart from text, so that reading a run's output does not download the project.
type RefKind string

// The kinds.
const (
	Code RefKind = "code"
	Text RefKind = "text"
)

// Refspec fetches all of a run that is of this kind.
func (s RefKind) Refspec(runID string) string {
	return fmt.Sprintf("%[1]s%[2]s/*:%[1]s%[2]s/*", refsOf(runID), s)
}

func newRemote(address, runID string, g git) *Remote {
	return &Remote{URL: address, RunID: runID, local: g, mirror: g, name: strings.ToLower(rand.Text()[:12]), tips: map[RefKind]string{}}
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

// Push makes commits reachable on the remote; "" is passed over. They become parents of one
// commit at the end of a chain, because with a ref for each, every push would list all before it.
// A commit with new files needs UploadLFS first.
func (r *Remote) Push(commits map[RefKind]string) error {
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
	for kind, tip := range tips {
		if tip != r.pushed[kind] {
			refspecs = append(refspecs, fmt.Sprintf("%s:%s%s/%s", tip, refsOf(r.RunID), kind, r.name))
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

func (r *Remote) chain(commits map[RefKind]string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for kind, commit := range commits {
		if commit == "" {
			continue
		}
		tip, err := r.local.commit(commit, "Kept for detoks run "+r.RunID, r.tips[kind], commit)
		if err != nil {
			return err
		}
		r.tips[kind] = tip
	}
	return nil
}

// Publish moves a branch forward to a commit, and returns its tip. What someone else has pushed to it is merged in.
func (r *Remote) Publish(commit, branch string) (tip string, err error) {
	ref := "refs/heads/" + branch
	listed, err := r.local.run("ls-remote", "--", r.URL, ref)
	err = cmp.Or(err, r.Fetch(Code, commit))
	if err != nil {
		return "", err
	}
	theirs, _, _ := strings.Cut(listed, "\t")
	tip = commit
	if theirs == commit {
		return tip, nil
	} else if theirs != "" {
		tip, err = r.join(commit, theirs, branch)
		if err != nil {
			return "", err
		}
	}
	_, err = r.local.run("push", "--quiet", "--no-follow-tags", "--", r.URL, tip+":"+ref)
	return tip, err
}

// join returns a commit that holds both the run's and the branch's, which the other workers can fetch.
func (r *Remote) join(ours, theirs, branch string) (joined string, err error) {
	if err := r.fetchBranches(branch); err != nil {
		return "", err
	}
	base, err := r.local.run("merge-base", ours, theirs)
	joined = theirs
	if err != nil || base == theirs {
		return ours, err
	} else if base != ours {
		files, conflicts, err := r.local.merge(base, ours, theirs)
		if err != nil || len(conflicts) > 0 {
			return "", cmp.Or(err, fmt.Errorf("what was pushed to it conflicts in %s; merge the two there, and resume", Brief(conflicts)))
		}
		joined, err = r.local.userCommit(files, "Merge the work of detoks run "+r.RunID, theirs, ours)
		if err != nil {
			return "", err
		}
	}
	return joined, r.Push(map[RefKind]string{Code: joined})
}

func (r *Remote) fetchBranches(branches ...string) error {
	var refspecs strings.Builder
	for _, branch := range branches {
		fmt.Fprintf(&refspecs, "+refs/heads/%s:%sbranches/%s\n", branch, refsOf(r.RunID), digestOfBranch(branch))
	}
	return r.locked(func() error {
		_, err := r.mirror.feed(refspecs.String(), "fetch", "--quiet", "--no-tags", "--stdin", "--", r.URL)
		return err
	})
}

// Fetch gets all refs of a kind, unless the commits are here already.
func (r *Remote) Fetch(kind RefKind, commits ...string) error {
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
			_, err = r.mirror.run("fetch", "--quiet", "--no-tags", "--", r.URL, kind.Refspec(r.RunID))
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
	gitFolder := filepath.Join(dir, ".git")
	if err := os.WriteFile(filepath.Join(gitFolder, "objects/info/alternates"), []byte(filepath.Join(r.mirror.dir, "objects")+"\n"), 0o600); err != nil {
		return err
	}
	config, err := os.ReadFile(filepath.Join(gitFolder, "config"))
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(gitFolder, "config"), append(config, lfsFilter...), 0o600); err != nil {
		return err
	}
	r.local, r.lfsRemote = r.local.at(dir).withLFSFrom(r.URL), workerRemote
	r.lfsObjects, err = r.local.lfsObjects(gitFolder)
	if err != nil {
		return err
	}
	// Until the files are there, git-lfs reads the project's .lfsconfig from HEAD.
	if _, err := r.local.run("update-ref", "--no-deref", "HEAD", commit); err != nil {
		return err
	}
	return r.local.checkOut(commit)
}
