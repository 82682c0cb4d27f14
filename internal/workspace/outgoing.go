package workspace

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/detoks/detoks/internal/disk"
	"github.com/detoks/detoks/state"
)

// Remote takes a remote's name or address.
func (r *Repository) Remote(name, runID string) (*Remote, error) {
	address, err := r.run("remote", "get-url", "--", name)
	isNamed := err == nil
	if !isNamed {
		address = name
	}
	if parsed, err := url.Parse(address); err == nil && parsed.User != nil && strings.HasPrefix(parsed.Scheme, "http") {
		return nil, errors.New("the remote's address holds a login, which would be stored with the run; give it without, and let git's credential helper supply one")
	}
	if local := filepath.Join(r.dir, address); !filepath.IsAbs(address) && disk.Exists(local) {
		address = local
	}
	remote := newRemote(address, runID, r.git)
	// git-lfs needs a name to upload to a folder, and by the user's own name it knows what the remote has.
	if !isNamed {
		name = "detoks-" + runID
		remote.local = r.set("remote." + name + ".url=" + address)
	}
	// The content goes where the workers fetch from.
	remote.lfsRemote, remote.local = name, remote.local.set("remote."+name+".pushurl="+address)
	remote.lfsObjects, err = r.lfsObjects(r.commonDir)
	return remote, err
}

// BaseOn returns the commit from which a run on a remote's branch goes on: the later of that branch and the user's own.
// It is empty for a run that starts from the working directory.
func (r *Repository) BaseOn(remote *Remote, branch string) (string, error) {
	if err := r.checkBranchName(branch); err != nil {
		return "", err
	}
	ref := "refs/heads/" + branch
	listed, err := r.run("ls-remote", "--", remote.URL, ref)
	if err != nil {
		return "", fmt.Errorf("cannot reach the remote %s: %w", remote.URL, err)
	}
	theirs, _, _ := strings.Cut(listed, "\t")
	if now, _ := r.checkedOut(); theirs == "" && now == "branch "+branch {
		return "", nil
	}
	ours, err := r.branchTip(branch)
	if err != nil || theirs == "" {
		return ours, err
	}
	if _, err := r.run("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-maintenance", "--", remote.URL, ref); err != nil || ours == "" {
		return theirs, err
	}
	switch base, _ := r.run("merge-base", ours, theirs); base {
	case ours:
		return theirs, nil
	case theirs:
		return ours, nil
	}
	return "", fmt.Errorf("your branch %s and the remote's each have commits that the other lacks; merge the two first", branch)
}

// Outgoing is the commit that a run on other machines starts from.
type Outgoing struct {
	Commit string
	// Of the files that git does not track, Added are in it and Left are not.
	Added, Left []string
	// Edited are the tracked files with uncommitted changes, which are in it unless it has a base.
	Edited []string
	// EditedSubmodules have uncommitted changes, which are never in it.
	EditedSubmodules []string
}

// Outgoing commits the files that git tracks, as they are now, the named files, and those in the
// named folders that are not ignored. A clean working directory gives HEAD itself.
// With a base, it is that commit and those of the named files that it lacks: uncommitted edits were not made for that branch.
func (r *Repository) Outgoing(base string, named []string) (out Outgoing, err error) {
	scratch, err := os.MkdirTemp("", "detoks-")
	if err != nil {
		return out, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	index := r.withIndex(filepath.Join(scratch, "index")).with("GIT_LITERAL_PATHSPECS=1")
	out.Commit, err = r.head()
	if err != nil || out.Commit == "" {
		return out, errors.Join(err, errors.New("the repository has no commit for a branch to start from"))
	}
	if err := copyIndex(r.index, filepath.Join(scratch, "index")); err != nil {
		return out, err
	}
	if _, err := index.run("add", "--update"); err != nil {
		return out, err
	}
	out.Edited, err = index.list("diff-index", "--cached", "--name-only", "-z", out.Commit)
	if err != nil {
		return out, err
	}
	out.EditedSubmodules, err = index.list("diff-files", "--name-only", "-z", "--ignore-submodules=untracked")
	if err != nil {
		return out, err
	}
	own := index
	if base != "" {
		out.Commit, index = base, index.withIndex(filepath.Join(scratch, "base"))
		if _, err := index.run("read-tree", base); err != nil {
			return out, err
		}
	}
	for _, path := range slices.DeleteFunc(slices.Clone(named), func(path string) bool { return !strings.HasPrefix(path, r.dir+"/") }) {
		listing := []string{"ls-files", "-z", "--others"}
		if info, err := os.Lstat(path); err != nil || info.IsDir() {
			listing = append(listing, "--exclude-standard")
		}
		files, err := index.list(append(listing, "--", path)...)
		if err != nil {
			return out, err
		}
		out.Added = append(out.Added, files...)
	}
	if err := index.feedList(out.Added, "add", "--force", "--pathspec-from-file=-", "--pathspec-file-nul"); err != nil {
		return out, err
	}
	out.Left, err = own.list("ls-files", "-z", "--others", "--exclude-standard", "--directory", "--no-empty-directory")
	if base != "" {
		isAdded := pathSetOf(out.Added)
		out.Left = slices.DeleteFunc(out.Left, func(left string) bool { return isAdded.overlaps(filepath.Clean(left)) })
	}
	if err != nil {
		return out, err
	}
	files, err := index.run("write-tree")
	if committed, _ := r.run("rev-parse", out.Commit+"^{tree}"); err == nil && files != committed {
		out.Commit, err = r.userCommit(files, "Add uncommitted changes that a detoks run builds on", out.Commit)
	}
	if err != nil {
		return out, err
	}
	return out, r.checkSubmodulesPushed(out.Commit)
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
		if name, err := r.keyBehind(secrets, line); name != "" || err != nil {
			return name, err
		}
	}
	return "", err
}
