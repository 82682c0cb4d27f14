package workspace

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Repository is the user's git repository.
type Repository struct {
	git
	// commonDir holds the objects and refs; index is the user's own, which is only ever read.
	commonDir, index string
	// stateDir is detoks's folder in the project.
	stateDir string
}

// FindRepository returns the repository whose files include dir, or nil if there is none.
func FindRepository(dir, stateDir string, environ []string) (*Repository, error) {
	top := dir
	for !exists(filepath.Join(top, ".git")) {
		if top == filepath.Dir(top) {
			return nil, nil
		}
		top = filepath.Dir(top)
	}
	g := gitIn(top, environ)
	if _, err := GitVersion(environ); err != nil {
		return nil, err
	}
	out, err := g.run("rev-parse", "--path-format=absolute", "--git-common-dir", "--git-path", "index")
	if err != nil {
		return nil, err
	}
	// A folder that git ignores, as under a repository of dotfiles, is outside git.
	if dir != top {
		if _, err := g.run("check-ignore", "--quiet", dir); err == nil {
			return nil, nil
		}
	}
	commonDir, index, _ := strings.Cut(out, "\n")
	return &Repository{g, commonDir, index, stateDir}, nil
}

// GitVersion returns what git says of itself, and an error if it is missing or too old.
func GitVersion(environ []string) (string, error) {
	version, err := git{"/", environ}.run("version")
	if errors.Is(err, exec.ErrNotFound) {
		return "", errors.New("git is not on PATH; install it, or let editors take turns in the working directory with --in-place")
	}
	var major, minor int
	if _, _ = fmt.Sscanf(version, "git version %d.%d", &major, &minor); err == nil && major <= 2 && minor < 38 {
		err = fmt.Errorf("%s is too old to merge tasks' changes; upgrade to 2.38 or later, or use --in-place", version)
	}
	return version, err
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// scratch returns a folder for a run's temporary files, on the project's own file system.
func (r *Repository) scratch(runID string) string { return filepath.Join(r.stateDir, "tmp", runID) }

// Refs under refs/detoks/RUN/ hold everything that a run did:
//
//	work/ATTEMPT-TASK          what an attempt made, on top of the files that it was given
//	landed/ORDER-ATTEMPT-TASK  the working directory after that landed, on top of how it was before
//	before-undo/N              the working directory as an undo found it
//	stage                      the files of a --branch run
func refsOf(runID string) string { return "refs/detoks/" + runID + "/" }

func (r *Repository) refs(prefix string) ([]string, error) {
	out, err := r.run("for-each-ref", "--format=%(refname)", prefix)
	return strings.Fields(out), err
}

func (r *Repository) setRef(ref, commit string) error {
	_, err := r.run("-c", "core.fsync=reference", "update-ref", ref, commit)
	return err
}

func (r *Repository) deleteRefs(refs ...string) error {
	var commands strings.Builder
	for _, ref := range refs {
		commands.WriteString("delete " + ref + "\n")
	}
	_, err := r.feed(commands.String(), "update-ref", "--stdin")
	return err
}
