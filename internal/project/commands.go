package project

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/detoks/detoks/internal/textfile"
	"github.com/detoks/detoks/lazy"
	"github.com/detoks/detoks/shell"
)

// ByName returns the commands that are set, by their key in the configuration.
func (c Commands) ByName() map[string]string {
	all := map[string]string{}
	for name, command := range c.fields() {
		if *command != "" {
			all[name] = *command
		}
	}
	return all
}

func (c *Commands) fields() map[string]*string {
	return map[string]*string{"test": &c.Test, "lint": &c.Lint, "build": &c.Build, "format": &c.Format, "install": &c.Install}
}

// fill takes the commands that c lacks from those of the folder dir, as seen from the folder here.
// It notes in files that those it takes are from file.
func (c *Commands) fill(found Commands, here, dir, file string, files map[string]string) {
	own := c.fields()
	for name, command := range found.ByName() {
		*own[name], files[name] = cmp.Or(*own[name], seenFrom(here, dir, command)), cmp.Or(files[name], file)
	}
}

// seenFrom returns a command of the folder dir as it is run from the folder here.
func seenFrom(here, dir, command string) string {
	if way, _ := filepath.Rel(here, dir); way != "." {
		return "cd " + shell.Quote(way) + " && " + command
	}
	return command
}

// Commands returns the configured commands, and for the rest what the nearest
// build files declare. It only reads files. A broken one is left out, with a notice.
// files says which file each command is from.
func (p Project) Commands(config Config) (commands Commands, files map[string]string, notices []string) {
	files = map[string]string{}
	for name := range config.Commands.ByName() {
		files[name] = config.origins["commands."+name]
	}
	commands.fill(config.Commands, p.Dir, p.Root, "", files)
	notices = p.eachBuildFile(func(dir, name string, found declared) { commands.fill(found.Commands, p.Dir, dir, name, files) })
	return commands, files, notices
}

// declared is what one build file offers: the usual commands, and every target that follows prefix.
type declared struct {
	Commands
	prefix  string
	targets []string
	// bodies holds what each target runs, where the file is simple enough to tell.
	bodies map[string]any
}

// eachBuildFile visits the build files from the working folder up to the root, and returns a notice for each broken one.
func (p Project) eachBuildFile(visit func(dir, name string, found declared)) (notices []string) {
	for dir := p.Dir; ; dir = filepath.Dir(dir) {
		for _, source := range commandSources {
			i := slices.IndexFunc(source.files, func(name string) bool { return has(dir, name) })
			if i < 0 {
				continue
			}
			name, _ := filepath.Rel(p.Dir, filepath.Join(dir, source.files[i]))
			data, err := textfile.ReadFile(name, filepath.Join(dir, source.files[i]), maxFileSize)
			var found declared
			if err == nil {
				found, err = source.read(dir, string(data))
				if err != nil {
					err = fmt.Errorf("%s: %w", name, err)
				}
			}
			visit(dir, name, found)
			if err != nil {
				notices = append(notices, "no commands were read from "+err.Error())
			}
		}
		if dir == p.Root {
			return notices
		}
	}
}

// commandSources is in order of precedence: what a project wrote down beats its language's habit.
var commandSources = []struct {
	files []string
	read  func(dir, text string) (declared, error)
}{
	{[]string{"GNUmakefile", "makefile", "Makefile"}, recipes("make", lazy.Regexp(`(?m)^([\w./ -]+?)\s*::?(?:[^=:\n][^=\n]*)?(?:[#;].*)?$`))},
	{[]string{"Taskfile.yml", "Taskfile.yaml", "taskfile.yml", "taskfile.yaml", "Taskfile.dist.yml", "Taskfile.dist.yaml"}, taskfile},
	{[]string{"justfile", "Justfile", ".justfile"}, recipes("just", lazy.Regexp(`(?m)^@?([\w-]+)(?: +(?:\*\S+|\S+=\S+))* *:(?:[^=\n].*)?$`))},
	{[]string{"package.json"}, packageJSON},
	{[]string{"go.mod"}, goModule},
	{[]string{"Cargo.toml"}, func(string, string) (declared, error) {
		return declared{Commands: Commands{"cargo test", "cargo clippy", "cargo build", "cargo fmt", "cargo fetch"}}, nil
	}},
	{[]string{"pyproject.toml"}, pyproject},
}

// named picks commands from a build file's targets. `install` is not among
// them: there it usually installs the program itself, outside the project.
func named(prefix string, targets []string) declared {
	pick := func(names ...string) string {
		if i := slices.IndexFunc(names, func(name string) bool { return slices.Contains(targets, name) }); i >= 0 {
			return prefix + " " + names[i]
		}
		return ""
	}
	return declared{Commands{pick("test", "tests"), pick("lint"), pick("build"), pick("format", "fmt"), pick("deps", "install-deps")}, prefix, targets, nil}
}

func recipes(program string, rule *lazy.Pattern) func(dir, text string) (declared, error) {
	return func(_, text string) (declared, error) {
		var targets []string
		for _, match := range rule.FindAllStringSubmatch(text, -1) {
			targets = append(targets, strings.Fields(match[1])...)
		}
		return named(program, targets), nil
	}
}

func taskfile(_, text string) (declared, error) {
	// A node, since decoding into a map compares every key with every other.
	var file struct{ Tasks yaml.Node }
	err := yaml.Unmarshal([]byte(text), &file)
	var targets []string
	for pair := range slices.Chunk(file.Tasks.Content, 2) {
		targets = append(targets, pair[0].Value)
	}
	return named("task", targets), err
}

func packageJSON(dir, text string) (declared, error) {
	var file struct {
		Scripts        map[string]any
		PackageManager string
	}
	if err := json.Unmarshal([]byte(text), &file); err != nil {
		return declared{}, err
	}
	var scripts []string
	for name, script := range file.Scripts {
		// npm init writes a test script that only fails.
		if !strings.Contains(fmt.Sprint(script), "no test specified") {
			scripts = append(scripts, name)
		}
	}
	manager, _, _ := strings.Cut(file.PackageManager, "@")
	if !slices.Contains([]string{"npm", "pnpm", "yarn", "bun"}, manager) {
		manager = managerByLockFile(dir)
	}
	commands := named(manager+" run", scripts)
	// `bun test` is bun's own test runner, not the script.
	if commands.Test == manager+" run test" && manager != "bun" {
		commands.Test = manager + " test"
	}
	if once := runOnce(fmt.Sprint(file.Scripts["test"])); once != "" && manager == "npm" {
		commands.Test += " -- " + once
	} else if once != "" {
		commands.Test += " " + once
	}
	commands.Install = manager + " install"
	commands.bodies = file.Scripts
	return commands, nil
}

// runOnce returns the option that makes a test script end, if it would otherwise wait for files to change.
func runOnce(script string) string {
	calls := shell.Calls(script)
	if len(calls) == 0 {
		return ""
	}
	switch words := calls[len(calls)-1]; {
	case words[0] == "vitest" && !slices.Contains(words, "run") && !slices.Contains(words, "--run"):
		return "--run"
	case words[0] == "react-scripts" && !slices.ContainsFunc(words, func(word string) bool { return strings.HasPrefix(word, "--watchAll") }):
		return "--watchAll=false"
	}
	return ""
}

// managerByLockFile also looks upwards, since a workspace has one lock file at its top.
func managerByLockFile(dir string) string {
	for ; ; dir = filepath.Dir(dir) {
		for _, lock := range [][2]string{{"pnpm-lock.yaml", "pnpm"}, {"yarn.lock", "yarn"}, {"bun.lock", "bun"}, {"bun.lockb", "bun"}, {"package-lock.json", "npm"}} {
			if has(dir, lock[0]) {
				return lock[1]
			}
		}
		if isRepositoryTop(dir) || dir == filepath.Dir(dir) {
			return "npm"
		}
	}
}

// goModule lints with go vet, which everyone who has Go has. A project that wants more says so in a build file.
func goModule(string, string) (declared, error) {
	return declared{Commands: Commands{"go test ./...", "go vet ./...", "go build ./...", "go fmt ./...", "go mod download"}}, nil
}

func pyproject(dir, text string) (declared, error) {
	var commands declared
	prefix := ""
	switch {
	case has(dir, "uv.lock"):
		prefix, commands.Install, commands.Build = "uv run ", "uv sync", "uv build"
	case has(dir, "poetry.lock") || strings.Contains(text, "[tool.poetry"):
		prefix, commands.Install, commands.Build = "poetry run ", "poetry install", "poetry build"
	case has(dir, ".venv/bin"):
		prefix = ".venv/bin/"
	}
	uses := func(tool string) bool {
		return lazy.Regexp(`(?m)(\[tool\.|["']|^)` + tool + `\b`).MatchString(text)
	}
	if uses("pytest") || has(dir, "pytest.ini") {
		commands.Test = prefix + "pytest"
	}
	if uses("ruff") || has(dir, "ruff.toml") {
		commands.Lint, commands.Format = prefix+"ruff check .", prefix+"ruff format ."
	} else if uses("flake8") {
		commands.Lint = prefix + "flake8"
	}
	if uses("black") {
		commands.Format = prefix + "black ."
	}
	return commands, nil
}
