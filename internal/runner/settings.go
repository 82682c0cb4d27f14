package runner

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/BurntSushi/toml"
	"github.com/tailscale/hujson"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/textfile"
)

// readAgentsFile returns nothing for a file that is not there.
func readAgentsFile(file string) ([]byte, error) {
	const longest = 64 << 20
	_, err := os.Stat(file)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	return textfile.ReadFile(file, file, longest)
}

// readSettings decodes one of an agent's own files, if it is there. A broken one is an error, since it may hold a deny rule.
func readSettings(file string, into any) error {
	data, err := readAgentsFile(file)
	if err != nil {
		return err
	}
	return decodeSettings(file, data, into)
}

// decodeSettings takes TOML, or JSON with comments.
func decodeSettings(name string, data []byte, into any) (err error) {
	switch {
	case strings.TrimSpace(string(data)) == "":
	case filepath.Ext(name) == ".toml":
		err = toml.Unmarshal(data, into)
	default:
		data, err = hujson.Standardize(append(data, '\n'))
		if err == nil {
			err = json.Unmarshal(data, into)
		}
	}
	if err != nil {
		return fmt.Errorf("the agent's settings in %s cannot be read: %w", name, err)
	}
	return nil
}

func asJSON(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // only plain data comes here
	return strings.TrimSpace(text.String())
}

// object is a JSON object.
type object = map[string]any

// projectFolders lists where the project's settings may be, from its top down to the task's folder.
// They are in the user's own tree, so no task can change the rules that it is under.
func projectFolders(a *executor.Attempt) []string {
	folders := []string{a.Origin}
	for name := range strings.SplitSeq(strings.TrimPrefix(a.Dir, a.Root), "/") {
		if name != "" {
			folders = append(folders, filepath.Join(folders[len(folders)-1], name))
		}
	}
	return folders
}

// isWithin reports whether path is dir or lies below it.
func isWithin(path, dir string) bool {
	way, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(way)
}

func filesIn(dir, pattern string) []string {
	found, _ := filepath.Glob(filepath.Join(escapeGlob(dir), pattern))
	return found
}
