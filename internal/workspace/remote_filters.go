package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/detoks/detoks/internal/disk"
	"github.com/detoks/detoks/lazy"
	"github.com/detoks/detoks/state"
)

// A commit does not hold a filtered file as it is: git-lfs leaves a pointer, and git-crypt a cipher.
// A pointer is pushed only after its content. A merge makes no new pointer, so landings and the branch have nothing to upload.

// lfsFilter goes in the configuration of a worker's checkout. Git passes over a filter that is not configured, and fails if a required one does.
const lfsFilter = `[filter "lfs"]
	process = git-lfs filter-process
	required = true
`

// workerRemote names the remote for git-lfs. Only detoks's own git has it, so that a task has no remote to push to.
const workerRemote = "origin"

// withLFSFrom has git-lfs download all that is checked out, or fail.
func (g git) withLFSFrom(address string) git {
	return g.with("GIT_LFS_SKIP_SMUDGE=0", "GIT_LFS_SKIP_DOWNLOAD_ERRORS=0").set(
		"remote."+workerRemote+".url="+address, "lfs.skipDownloadErrors=false", "lfs.fetchInclude=", "lfs.fetchExclude=")
}

// UseLFSFrom makes a worker's checkout get the content of large files from the remote at that address.
func (r *Repository) UseLFSFrom(address string) { r.git = r.withLFSFrom(address) }

// lfsObjects returns the folder in which git-lfs keeps a repository's content.
func (g git) lfsObjects(gitFolder string) (string, error) {
	storage, err := g.run("config", "--default=lfs", "lfs.storage")
	if !filepath.IsAbs(storage) {
		storage = filepath.Join(gitFolder, storage)
	}
	return filepath.Join(storage, "objects"), err
}

// checkOut replaces the files of a worker's checkout.
func (g git) checkOut(commit string) error {
	_, err := g.run("checkout", "--quiet", "--force", "--detach", commit)
	if err == nil {
		return nil
	}
	if _, missing := exec.LookPath("git-lfs"); missing != nil && strings.Contains(err.Error(), "git-lfs") {
		return errors.New("the project has files in Git LFS, and git-lfs is not on the worker's PATH; install it there")
	}
	return err
}

// UploadLFS sends the content behind the pointers that commit has and since lacks. With no since, it is all that the remote lacks.
// git-lfs does this in its pre-push hook, and detoks runs no hooks.
func (r *Remote) UploadLFS(since, commit string) error {
	if !disk.Exists(r.lfsObjects) {
		return nil
	}
	ref := refsOf(r.RunID) + string(Code) + "/" + r.name
	update := fmt.Sprintln(ref, commit, ref, cmp.Or(since, strings.Repeat("0", len(commit))))
	g := r.local.with("GIT_LFS_SKIP_PUSH=0").set("lfs.allowIncompletePush=false")
	// It names missing files on standard output.
	printed, err := g.feed(update, "lfs", "pre-push", r.lfsRemote, r.URL)
	if err != nil {
		return fmt.Errorf("the content of files in Git LFS could not be uploaded: %w %s", err, strings.Join(strings.Fields(printed), " "))
	}
	return nil
}

var addedPointer = lazy.Regexp(`^\+oid sha256:((..)(..)[0-9a-f]{60})\n?$`)

// keyBehind returns the name of a secret in the content that a line of a patch points to, if it is an LFS pointer's.
func (r *Remote) keyBehind(secrets *state.Secrets, line string) (string, error) {
	oid := addedPointer.FindStringSubmatch(line)
	if oid == nil {
		return "", nil
	}
	content, err := os.Open(filepath.Join(r.lfsObjects, oid[2], oid[3], oid[1]))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil // what is not here cannot be uploaded
	} else if err != nil {
		return "", err
	}
	defer func() { _ = content.Close() }()
	const pieceSize, longestKey = 1 << 20, 16 << 10
	piece := make([]byte, pieceSize+longestKey)
	for offset := int64(0); ; offset += pieceSize {
		n, err := content.ReadAt(piece, offset)
		name := secrets.KeyIn(string(piece[:n]))
		if name != "" || errors.Is(err, io.EOF) {
			return name, nil
		} else if err != nil {
			return "", err
		}
	}
}

// checkFilters refuses files that ask for a filter which this machine lacks. Git would store them
// as they are, and so publish what git-crypt was to encrypt. g reads the attributes that the files were written under.
func (g git) checkFilters(paths []string) error {
	fields, err := g.feed(strings.Join(paths, "\x00"), "check-attr", "-z", "--stdin", "filter")
	if err != nil {
		return err
	}
	isUsable := map[string]bool{"unspecified": true, "unset": true, "set": true}
	for found := range slices.Chunk(splitNUL(fields), 3) {
		file, filter := found[0], found[len(found)-1]
		if isUsable[filter] {
			continue
		}
		_, err := g.run("config", "--get-regexp", `^filter\.`+regexp.QuoteMeta(filter)+`\.(clean|process)$`, ".")
		if saysNo(err) {
			return fmt.Errorf("%s must go through git's filter %s, which the worker's git configuration lacks, so nothing was sent", file, filter)
		} else if err != nil {
			return err
		}
		isUsable[filter] = true
	}
	return nil
}
