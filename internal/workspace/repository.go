package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/copies"
	"github.com/detoks/detoks/internal/disk"
	"github.com/detoks/detoks/internal/proc"
)

// Repository is the user's git repository.
type Repository struct {
	git
	// Copies, if set, holds the copies in place of the user's cache folder.
	Copies string
	// commonDir holds the objects and refs; index is the user's own, which is only ever read.
	commonDir, index string
	stateDir         string
	notify           func(notice string)
}

func hasRepository(dir string) bool {
	folder := copies.GitFolder(dir)
	return folder != "" && disk.Exists(filepath.Join(folder, "HEAD"))
}

// topOf returns the top of the working tree that dir is in, or "". A home folder that is
// kept in git is no project: a copy of it would be a copy of everything that the user has.
func topOf(dir string) string {
	for !disk.Exists(filepath.Join(dir, ".git")) {
		if dir == filepath.Dir(dir) {
			return ""
		}
		dir = filepath.Dir(dir)
	}
	home, _ := os.UserHomeDir()
	if resolved, _ := filepath.EvalSymlinks(home); resolved == dir {
		return ""
	}
	return dir
}

// PlainStateDir is where a project that is not in git has its state.
func PlainStateDir(root string) string { return filepath.Join(root, ".detoks") }

// StateDir is where the project at root has its state. In git's own folder it is safe from git clean.
func StateDir(root string) string {
	top := topOf(root)
	if top == "" || !hasRepository(top) {
		return PlainStateDir(root)
	}
	folder := copies.GitFolder(top)
	dir := filepath.Join(folder, "detoks")
	if unix.Access(folder, unix.W_OK) != nil && !disk.Exists(dir) {
		return PlainStateDir(root)
	}
	if root != top {
		return filepath.Join(dir, "projects", url.PathEscape(strings.TrimPrefix(root, top+"/")))
	}
	return dir
}

// FindRepository returns the repository whose files include dir, or nil if there is none.
func FindRepository(dir, stateDir string, environ []string, notify func(notice string)) (*Repository, error) {
	top := topOf(dir)
	if top == "" {
		return nil, nil
	}
	g := gitIn(top, environ)
	if _, err := GitVersion(environ); err != nil {
		return nil, err
	}
	out, err := g.run("rev-parse", "--path-format=absolute", "--git-common-dir", "--git-path", "index")
	if err != nil {
		return nil, err
	}
	// A folder that git ignores is outside git.
	if dir != top {
		if _, err := g.run("check-ignore", "--quiet", dir); err == nil {
			return nil, nil
		}
	}
	commonDir, index, _ := strings.Cut(out, "\n")
	return &Repository{git: g, commonDir: commonDir, index: index, stateDir: stateDir, notify: notify}, nil
}

// GitVersion returns what git says of itself, and an error if it is missing or too old.
func GitVersion(environ []string) (string, error) {
	version, err := git{dir: "/", env: environ}.run("version")
	if errors.Is(err, exec.ErrNotFound) {
		return "", errors.New("git is not on PATH; install it, or let editors take turns in the working directory with --in-place")
	}
	var major, minor int
	_, _ = fmt.Sscanf(version, "git version %d.%d", &major, &minor)
	if err == nil && major <= 2 && minor < 38 {
		err = fmt.Errorf("%s is too old to merge tasks' changes; upgrade to 2.38 or later, or use --in-place", version)
	}
	return version, err
}

// forRun marks git's processes as the run's own, so that a resume finds one that outlived a crash.
func (r *Repository) forRun(runID string) *Repository {
	marked := *r
	marked.git = r.with(proc.MarkVariable(executor.Mark(runID, 0)))
	return &marked
}

func (r *Repository) workingTree() *tree { return &tree{repo: r, root: r.dir, dir: r.stateDir} }

// pool returns the copies of the working directory, or of a stage, at dir.
func (r *Repository) pool(dir string, mode copies.Mode) (_ *copies.Pool, err error) {
	folder := r.Copies
	if folder == "" {
		folder, err = copies.Folder()
		if err != nil {
			return nil, err
		}
	}
	project := copies.Project{Dir: dir, Origin: r.dir, Skip: []string{r.stateDir}, Logs: filepath.Join(r.stateDir, "runs")}
	if dir == r.dir {
		project.GitIncludes = sync.OnceValue(r.conditionalIncludes)
	}
	return copies.Open(folder, project, mode, r.notify)
}

// CopyMode returns the mode that copies would have now, and why.
func (r *Repository) CopyMode(mode copies.Mode) (copies.Mode, string, error) {
	pool, err := r.pool(r.dir, mode)
	if err != nil {
		return "", "", err
	}
	return pool.Choose()
}

// conditionalIncludes lists the files of the user's configuration that apply here, and not everywhere.
func (r *Repository) conditionalIncludes() []string {
	filesFor := func(g git) (files []string) {
		fields, _ := g.list("config", "--global", "--includes", "--show-origin", "--name-only", "-z", "--list")
		for pair := range slices.Chunk(fields, 2) {
			if file := strings.TrimPrefix(pair[0], "file:"); !slices.Contains(files, file) {
				files = append(files, file)
			}
		}
		return files
	}
	here := filesFor(r.git)
	if len(here) < 2 {
		return nil
	}
	return without(here, filesFor(r.at("/")))
}

// Refs under refs/detoks/RUN/ hold, as commits on top of HEAD, what a person may want to get at with git:
//
//	work/ATTEMPT-TASK  a change that did not land
//	before-undo/N      the files that an undo replaced
func refsOf(runID string) string { return "refs/detoks/" + runID + "/" }

func (r *Repository) refs(prefix string) ([]string, error) {
	out, err := r.run("for-each-ref", "--format=%(refname)", prefix)
	return strings.Fields(out), err
}

func (r *Repository) deleteRefs(refs []string) error {
	if len(refs) == 0 {
		return nil
	}
	_, err := r.feed("delete "+strings.Join(refs, "\ndelete ")+"\n", "update-ref", "--stdin")
	return err
}

// copyIndex keeps the time: git trusts an index only for files older than it. There may be none yet.
func copyIndex(from, to string) error {
	index, err := disk.Lstat(from)
	if err != nil || !index.Exists {
		return err
	}
	if index.Mode&fs.ModeSymlink != 0 {
		return fmt.Errorf("%s is a link", from)
	}
	return index.Create(to)
}
