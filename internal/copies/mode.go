package copies

import (
	"fmt"
	"iter"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/detoks/detoks/internal/folders"
)

// Mode is how copies are made.
type Mode string

// The modes.
const (
	// Auto takes an overlay where one works and is safe, and a clone elsewhere.
	Auto    Mode = "auto"
	Overlay Mode = "overlay"
	Clone   Mode = "clone"
)

// Choose returns the mode that copies would have now, and why.
func (p *Pool) Choose() (mode Mode, why string, err error) {
	project, err := p.project.survey(InGitFolder)
	if err != nil {
		return "", "", err
	}
	return p.choose(pathsIn(project.stamps.all))
}

// Check fails if the pool's mode was asked for by name, and does not work here.
func (p *Pool) Check() error {
	if p.mode != Overlay {
		return nil
	}
	if err := p.overlays(); err != nil {
		return fmt.Errorf("overlay copies do not work here: %w. Set worktree.mode or DETOKS_COPIES to auto", err)
	}
	return nil
}

func (p *Pool) kindFor(s *snapshot) (string, error) {
	var err error
	if s.mode == "" {
		s.mode, _, err = p.choose(pathsIn(s.listing.sources))
	}
	if s.mode == Overlay {
		return overlayCopy, err
	}
	return cloneCopy, err
}

func (p *Pool) choose(files iter.Seq[string]) (Mode, string, error) {
	if p.mode != Auto {
		if err := p.Check(); err != nil {
			return "", "", err
		}
		return p.mode, "it was asked for", nil
	}
	if refusal := p.overlays(); refusal != nil {
		return Clone, fmt.Sprint("overlays do not work here: ", refusal), nil
	}
	for _, dir := range p.project.Skip {
		if within := inside(p.project.Dir, dir); within != "" && !InGitFolder(within) {
			return Clone, "an overlay would hide " + dir, nil
		}
	}
	if daemon := outsideDaemon(files); daemon != "" {
		return Clone, daemon + ", and a daemon outside an overlay would work on your files, not on the task's", nil
	}
	return Overlay, "overlays work here, and nothing points to a daemon that could not see one", nil
}

// daemonFiles holds the files, or their extensions, that show a project to be built by a daemon.
var daemonFiles = map[string]string{
	".gradle": "Gradle", ".kts": "Gradle", "gradlew": "Gradle", ".bazel": "Bazel", ".bazelrc": "Bazel", ".bzl": "Bazel", "WORKSPACE": "Bazel",
	".buckconfig": "Buck", "pants.toml": "Pants", "nx.json": "Nx", "turbo.json": "Turborepo", ".watchmanconfig": "Watchman",
	".sbt": "sbt", ".mill": "Mill", ".bloop": "Bloop", ".csproj": "MSBuild", ".fsproj": "MSBuild", ".dmypy.json": "dmypy", "spring.rb": "Spring",
}

// daemonPrograms serve any project, so it is enough that one is installed.
var daemonPrograms = strings.Fields("watchman sccache mvnd eslint_d prettierd")

// outsideDaemon names a sign that commands may hand the project's path to a process that is already running.
func outsideDaemon(files iter.Seq[string]) string {
	for _, variable := range []string{"DOCKER_HOST", "DOCKER_CONTEXT", "CONTAINER_HOST"} {
		if os.Getenv(variable) != "" {
			return variable + " is set"
		}
	}
	home, _ := os.UserHomeDir()
	runtime := os.Getenv("XDG_RUNTIME_DIR")
	for _, socket := range []string{"/var/run/docker.sock", runtime + "/docker.sock", home + "/.docker/desktop/docker.sock", home + "/.rd/docker.sock"} {
		if unix.Access(filepath.Clean(socket), unix.W_OK) == nil {
			return "Docker is at " + socket
		}
	}
	// Rootless Podman has no daemon, but joins a namespace that it has made before.
	for _, program := range append(daemonPrograms, "podman") {
		if _, err := exec.LookPath(program); err == nil {
			return program + " is installed"
		}
	}
	sign := ""
	for file := range files {
		tool := daemonFiles[path.Base(file)]
		if tool == "" {
			tool = daemonFiles[path.Ext(file)]
		}
		if tool == "" || folders.IsInToolsOwn(file) {
			continue
		}
		if found := file + " is for " + tool; sign == "" || found < sign {
			sign = found
		}
	}
	return sign
}
