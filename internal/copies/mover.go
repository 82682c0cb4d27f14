package copies

import (
	"bytes"
	_ "embed"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// mover makes absolute references to one folder lead to another.
type mover struct {
	from, to string
	// except holds the folders below from that have no counterpart.
	except []string
}

func newMover(from, to string, except []string) *mover {
	return &mover{from, to, slices.DeleteFunc(slices.Clone(except), func(dir string) bool { return inside(from, dir) == "" })}
}

// movers has one mover for each spelling of the project's path. The real one is first.
type movers []*mover

func (all movers) move(text []byte) []byte {
	for _, m := range all {
		text = m.move(text)
	}
	return text
}

// moveIn is move for the content of a file.
func (all movers) moveIn(file string, content []byte) []byte {
	for _, m := range all {
		if m.appliesTo(file, content) {
			content = m.move(content)
		}
	}
	return content
}

func (all movers) moveLink(target string) string {
	if moved := string(all.move([]byte(target))); moved != target && filepath.IsAbs(target) {
		return moved
	}
	return all[0].moveLink(target)
}

func (all movers) restore(text []byte) []byte {
	for _, m := range all {
		text = m.restore(text)
	}
	return text
}

// aliasesOf returns the other paths by which the environment names a folder, through links.
func aliasesOf(dir string, environ []string) (aliases []string) {
	seen := map[string]bool{dir: true}
	for _, variable := range environ {
		_, value, _ := strings.Cut(variable, "=")
		for _, path := range filepath.SplitList(value) {
			for path = filepath.Clean(path); filepath.IsAbs(path) && path != "/" && !seen[path]; path = filepath.Dir(path) {
				seen[path] = true
				if resolved, _ := filepath.EvalSymlinks(path); resolved == dir && plainPath.MatchString(path) {
					aliases = append(aliases, path)
				}
			}
		}
	}
	slices.Sort(aliases)
	return aliases
}

func isInName(b byte) bool {
	isAlphanumeric := b >= '0' && b <= '9' || b|0x20 >= 'a' && b|0x20 <= 'z'
	return isAlphanumeric || b >= 0x80 || strings.IndexByte("_-.~+", b) >= 0
}

// beginsPath reports whether a path may begin after this text. A compiler's -I/path is one; /other/path is not.
func beginsPath(before []byte) bool {
	n := len(before)
	isAfterOption := n >= 2 && before[n-2] == '-' && (n == 2 || !isInName(before[n-3]) && before[n-3] != '/')
	return n == 0 || !isInName(before[n-1]) || isAfterOption
}

func startsWithFolder(text []byte, dir string) bool {
	rest, found := bytes.CutPrefix(text, []byte(dir))
	return found && (len(rest) == 0 || !isInName(rest[0]))
}

// find returns the offset of the first reference from start on, or -1.
func (m *mover) find(text []byte, start int) int {
	for {
		n := bytes.Index(text[start:], []byte(m.from))
		if n < 0 {
			return -1
		}
		at := start + n
		isExcepted := slices.ContainsFunc(m.except, func(dir string) bool { return startsWithFolder(text[at:], dir) })
		if beginsPath(text[:at]) && startsWithFolder(text[at:], m.from) && !isExcepted {
			return at
		}
		start = at + 1
	}
}

func (m *mover) move(text []byte) []byte {
	var moved []byte
	done := 0
	for at := m.find(text, 0); at >= 0; at = m.find(text, done) {
		moved = append(append(moved, text[done:at]...), m.to...)
		done = at + len(m.from)
	}
	return append(moved, text[done:]...)
}

// restore is the reverse of move, for a clone's path, which ends in the project's.
// It also restores the paths of the project's siblings.
func (m *mover) restore(text []byte) []byte {
	if isBinary(text) {
		return text
	}
	return bytes.ReplaceAll(text, []byte(m.prefix()+"/"), []byte("/"))
}

func (m *mover) prefix() string { return strings.TrimSuffix(m.to, m.from) }

func isBinary(content []byte) bool { return bytes.IndexByte(content, 0) >= 0 }

// appliesTo reports whether a file holds references to move.
func (m *mover) appliesTo(file string, content []byte) bool {
	if m.find(content, 0) < 0 || isBinary(content) {
		return false
	}
	// A path such as /app is as likely to be a route or part of a URL, unless a tool wrote it.
	isDistinctive := strings.Count(m.from, "/") > 1
	return isDistinctive || bytes.HasPrefix(content, []byte("#!"+m.from)) || InGitFolder(file) || isWrittenByInstaller(file)
}

func isWrittenByInstaller(file string) bool {
	for _, pattern := range strings.Fields("*.pth *.egg-link __editable__* _editable_* direct_url.json pyvenv.cfg activate activate.* .modules.yaml CMakeCache.txt") {
		if matches, _ := path.Match(pattern, path.Base(file)); matches {
			return true
		}
	}
	return strings.Contains(file, "node_modules/.bin/") || strings.Contains(file, "venv/bin/")
}

// moveLink also moves a target that reaches the project through other links.
func (m *mover) moveLink(target string) string {
	if !filepath.IsAbs(target) {
		return target
	}
	for dir := target; dir != "/"; dir = filepath.Dir(dir) {
		resolved, _ := filepath.EvalSymlinks(dir)
		if resolved == m.from || inside(m.from, resolved) != "" {
			rest, _ := filepath.Rel(dir, target)
			if m.find([]byte(target), 0) != 0 {
				target = filepath.Join(resolved, rest)
			}
			break
		}
	}
	if m.find([]byte(target), 0) != 0 {
		return target
	}
	return m.to + target[len(m.from):]
}

//go:embed sitecustomize.py
var siteCustomize []byte

// redirect returns a program's arguments and attributes with their references moved. dir takes a helper file.
func (all movers) redirect(argv []string, attributes *os.ProcAttr, dir string) ([]string, *os.ProcAttr, error) {
	moveAll := func(texts []string) (moved []string) {
		for _, text := range texts {
			moved = append(moved, string(all.move([]byte(text))))
		}
		return moved
	}
	argv = slices.Clone(argv)
	var from []string
	for _, m := range all {
		from = append(from, m.from)
		for i := range argv {
			argv[i] = m.spellOut(argv[i], attributes.Env)
		}
	}
	// An environment outside the project, as Poetry and conda make, may have an editable install of it.
	helpers, moved := filepath.Join(dir, "python"), *attributes
	moved.Env = slices.DeleteFunc(moveAll(attributes.Env), func(variable string) bool { return strings.HasPrefix(variable, "DETOKS_MOVED_") })
	moved.Env = append(prepend(moved.Env, "PYTHONPATH", helpers), "DETOKS_MOVED_FROM="+strings.Join(from, "\n"), "DETOKS_MOVED_TO="+all[0].to)
	helper := filepath.Join(helpers, "sitecustomize.py")
	if present, _ := os.ReadFile(helper); bytes.Equal(present, siteCustomize) {
		return moveAll(argv), &moved, nil
	}
	if err := os.MkdirAll(helpers, 0o700); err != nil {
		return nil, nil, err
	}
	return moveAll(argv), &moved, os.WriteFile(helper, siteCustomize, 0o600)
}

// spellOut replaces ~/project, $HOME/project and their like, which a shell would expand to the project's path.
func (m *mover) spellOut(text string, environ []string) string {
	for _, variable := range environ {
		name, value, _ := strings.Cut(variable, "=")
		rest := inside(value, m.from)
		if rest == "" || value == "" {
			continue
		}
		spellings := []string{"$" + name, "${" + name + "}"}
		if name == "HOME" {
			spellings = append(spellings, "~")
		}
		for _, spelling := range spellings {
			text = string((&mover{from: spelling + "/" + rest, to: m.from}).move([]byte(text)))
		}
	}
	return text
}

func valueOf(environ []string, name string) string {
	for _, variable := range slices.Backward(environ) {
		if value, found := strings.CutPrefix(variable, name+"="); found {
			return value
		}
	}
	return ""
}

// prepend puts a folder at the start of a variable such as PATH.
func prepend(environ []string, name, dir string) []string {
	value := strings.TrimSuffix(dir+":"+valueOf(environ, name), ":")
	return append(slices.DeleteFunc(slices.Clone(environ), func(variable string) bool { return strings.HasPrefix(variable, name+"=") }), name+"="+value)
}
