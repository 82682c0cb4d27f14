package workspace

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/detoks/detoks/internal/disk"
)

// scratchFolder returns a new private folder on the state's file system. The caller removes it.
func (r *Repository) scratchFolder() (string, error) {
	parent := filepath.Join(r.stateDir, "tmp")
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return "", err
	}
	return os.MkdirTemp(parent, fmt.Sprint(os.Getpid(), "-"))
}

// scratchRepository lends git's merge and diff to files that must not enter the user's repository.
// It has none of the user's configuration, so no filter, merge driver or conversion applies.
type scratchRepository struct{ git }

func (r *Repository) scratchRepository(initOptions ...string) (*scratchRepository, error) {
	dir, err := r.scratchFolder()
	if err != nil {
		return nil, err
	}
	unconfigured := r.at(dir).with("GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1",
		"XDG_CONFIG_HOME=/dev/null", "GIT_CONFIG_COUNT=0", "GIT_CONFIG_PARAMETERS=")
	s := &scratchRepository{unconfigured.set("core.fsync=none", "core.compression=0", "core.ignoreCase=false", "fastimport.unpackLimit=0")}
	if _, err := s.run(append([]string{"init", "--quiet", "--template="}, initOptions...)...); err != nil {
		s.remove()
		return nil, err
	}
	return s, nil
}

func (s *scratchRepository) remove() { _ = os.RemoveAll(s.dir) }

// side is some files of a project, by path.
type side map[string]version

// sidesOf leaves out folders, which git knows only by their files.
func sidesOf(steps []step) (from, to side) {
	from, to = side{}, side{}
	for _, s := range steps {
		if s.From.isFile() {
			from[s.Path] = s.From
		}
		if s.To.isFile() {
			to[s.Path] = s.To
		}
	}
	return from, to
}

func gitMode(mode fs.FileMode) string {
	switch {
	case mode&fs.ModeSymlink != 0:
		return symlink
	case mode&0o100 != 0:
		return executable
	}
	return plainFile
}

// commit makes a branch side0, side1 and so on of each side. The first is the parent of the others.
func (s *scratchRepository) commit(content *store, sides ...side) error {
	reader, writer := io.Pipe()
	go func() { writer.CloseWithError(writeSides(bufio.NewWriter(writer), content, sides)) }()
	defer func() { _ = reader.Close() }()
	return s.stream(reader, io.Discard, "fast-import", "--quiet", "--done")
}

func writeSides(w *bufio.Writer, content *store, sides []side) error {
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	for n, files := range sides {
		_, _ = fmt.Fprintf(w, "commit refs/heads/side%d\ncommitter detoks <> 0 +0000\ndata 0\n", n)
		if n > 0 {
			_, _ = w.WriteString("from refs/heads/side0\ndeleteall\n")
		}
		for file, v := range files {
			stored, err := disk.Lstat(content.path("files", v.Hash))
			if err != nil {
				return err
			}
			data, err := os.Open(content.path("files", v.Hash))
			if err != nil {
				return err
			}
			_, _ = fmt.Fprintf(w, "M %s inline \"%s\"\ndata %d\n", gitMode(v.Mode), quote.Replace(file), stored.Size)
			_, err = io.Copy(w, data)
			err = cmp.Or(err, data.Close(), w.WriteByte('\n'))
			if err != nil {
				return err
			}
		}
	}
	_, _ = w.WriteString("done\n")
	return w.Flush()
}
