package workspace

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/detoks/detoks/state"
)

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
