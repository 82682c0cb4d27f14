package runner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/proc"
	"github.com/detoks/detoks/taskgraph"
)

// sandbox is how an agent confines the commands that it runs.
type sandbox struct {
	// lacking, if set, says why it has none that detoks can use.
	lacking string
	// needs names the programs that it takes on Linux.
	needs []string
	// isBuiltIn is set if the agent brings all that it takes, and runs no command without it.
	isBuiltIn bool
}

// ErrNoSandbox is wrapped by the reason that an agent has no sandbox on any machine.
var ErrNoSandbox = errors.New("no sandbox")

// CheckSandbox says why the agent's sandbox cannot be used on this machine, or returns nil.
func (p *Program) CheckSandbox(ctx context.Context) error {
	return p.trySandbox(ctx, &executor.Attempt{Brief: executor.Brief{Task: &taskgraph.Task{}}, Location: executor.Location{Dir: "/"}})
}

// trySandbox starts one where the attempt works, since containers and security modules forbid some that are installed.
func (p *Program) trySandbox(ctx context.Context, a *executor.Attempt) error {
	s := p.dialect.sandbox
	switch {
	case s.lacking != "":
		return fmt.Errorf("%w: %s", ErrNoSandbox, s.lacking)
	case s.isBuiltIn || runtime.GOOS == "darwin":
		return nil
	}
	missing := slices.DeleteFunc(slices.Clone(s.needs), func(program string) bool { return findProgram(program) == nil })
	if len(missing) > 0 {
		return errors.New("its sandbox needs more programs; install " + strings.ReplaceAll(strings.Join(missing, " and "), "bwrap", "bubblewrap"))
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	var output bytes.Buffer
	command := p.command(a, strings.Fields("bwrap --unshare-all --ro-bind / / --dev /dev --proc /proc /bin/sh -c :"))
	command.Stdout = &output
	err := proc.Run(ctx, command)
	if err != nil {
		return fmt.Errorf("its sandbox does not start (%s); let bwrap make user namespaces", cmp.Or(lastLines(output.String(), 1)[0], err.Error()))
	}
	return nil
}

// runsCommands reports whether an attempt is a checker or an editor, whose commands are limited by a sandbox or by a list.
func (p *Agent) runsCommands(a *executor.Attempt) bool {
	return a.Task.Access != taskgraph.ReadAccess && !p.freeShell(a)
}

// sandboxWrites lists what a sandboxed command may write besides its working folder and temporary files.
func sandboxWrites(a *executor.Attempt) []string {
	folders := toolCaches()
	if a.Copy != nil {
		// A copy has its own repository, which git mv writes to.
		folders = append(folders, a.Root, filepath.Join(a.Root, ".git"))
	}
	return folders
}

// gitFolders lists what a commit writes to. For a linked worktree, a submodule or a part of a repository, that is outside the project.
// It is empty for a copy, whose own repository sandboxWrites has.
func (p *Program) gitFolders(ctx context.Context, a *executor.Attempt) []string {
	if a.Copy != nil {
		return nil
	}
	var output strings.Builder
	command := p.command(a, []string{"git", "rev-parse", "--path-format=absolute", "--git-common-dir", "--git-dir"})
	command.Stdout, command.Stderr = &output, io.Discard
	if proc.Run(ctx, command) != nil {
		return []string{filepath.Join(a.Root, ".git")} // for git init
	}
	// Codex protects the folder that a .git file names, unless that very folder is listed.
	return slices.Compact(strings.Split(strings.TrimSuffix(output.String(), "\n"), "\n"))
}

// toolCaches lists the caches of build tools. It names each, since their parent folders also hold programs and settings.
func toolCaches() []string {
	home, _ := os.UserHomeDir()
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil
	}
	// Go builds nothing without its cache, and cannot make one from inside a sandbox.
	goCache := cmp.Or(os.Getenv("GOCACHE"), filepath.Join(cache, "go-build"))
	if filepath.IsAbs(goCache) && findProgram("go") == nil {
		_ = os.MkdirAll(goCache, 0o777)
	}
	folders := []string{goCache, os.Getenv("GOMODCACHE"), os.Getenv("CARGO_TARGET_DIR"), os.Getenv("UV_CACHE_DIR"), os.Getenv("npm_config_cache")}
	for name := range strings.FieldsSeq("golangci-lint staticcheck pip uv pypoetry yarn pnpm deno typescript ccache sccache zig composer") {
		folders = append(folders, filepath.Join(cache, name))
	}
	for name := range strings.FieldsSeq("go/pkg/mod .npm .cargo/registry .cargo/git .gradle/caches .m2/repository .bun/install/cache .local/share/pnpm/store") {
		folders = append(folders, filepath.Join(home, name))
	}
	return slices.DeleteFunc(folders, func(dir string) bool {
		info, err := os.Stat(dir)
		return err != nil || !info.IsDir() || !filepath.IsAbs(dir)
	})
}

// removePlaceholders has those of the names removed, once the agent has ended, that are new and empty.
// A sandbox mounts over such files to protect them, and leaves them behind when it is interrupted.
func (l *launch) removePlaceholders(a *executor.Attempt, names ...string) {
	var absent []string
	for _, dir := range slices.Compact([]string{a.Dir, a.Root}) {
		for _, name := range names {
			file := filepath.Join(".", strings.TrimPrefix(dir, a.Root), name)
			if _, err := os.Lstat(filepath.Join(a.Files(), file)); err != nil {
				absent = append(absent, file)
			}
		}
	}
	earlier := l.afterwards
	l.afterwards = func() {
		earlier()
		root, err := os.OpenRoot(a.Files())
		if err != nil {
			return
		}
		defer func() { _ = root.Close() }()
		for _, file := range absent {
			if info, err := root.Lstat(file); err == nil && (info.IsDir() || info.Size() == 0) {
				_ = root.Remove(file) // a folder with files in it stays
			}
		}
	}
}
