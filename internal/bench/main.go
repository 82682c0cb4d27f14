// Bench measures the built program beside make, ninja, go-task and git.
// docs/benchmarks.md has the method and the figures.
//
//	go run ./internal/bench [-rounds N] [spawn|sleeps|compile|validate|editors|checks|fanout|scale|large|views|interfaces|ralphy|cluster]...
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"
)

var rounds = flag.Int("rounds", 5, "how often to time a command: quick ones get more rounds, and slow ones at most 3")

var sections = []struct {
	name string
	run  func(*bench)
}{{"spawn", spawn}, {"sleeps", sleeps}, {"compile", compileTime}, {"validate", validate}, {"editors", editors}, {"checks", checks}, {"fanout", fanOut}, {"scale", scale},
	{"large", large}, {"views", views}, {"interfaces", interfaces}, {"ralphy", ralphy}, {"cluster", cluster}}

func main() {
	log.SetFlags(0)
	flag.Parse()
	top, err := os.MkdirTemp("", "detoks-bench-")
	must(err)
	defer func() { must(os.RemoveAll(top)) }()
	programs := bench{bin: filepath.Join(top, "bin")}
	programs.build("detoks")
	programs.link("make", "ninja", "task", "git", "sh", "sleep", "cat", "rm", "tmux")
	fmt.Printf("%s/%s, %d cores, medians\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	for _, section := range sections {
		if flag.NArg() == 0 || slices.Contains(flag.Args(), section.name) {
			section.run(&bench{dir: filepath.Join(top, section.name), bin: programs.bin, home: filepath.Join(top, "home")})
		}
	}
}

func must(err error) {
	if err != nil {
		log.Panic(err)
	}
}

type bench struct {
	// bin is all of PATH, so that detoks finds no real agent.
	dir, bin, home string
	env            []string
}

func (b *bench) build(program string) {
	build := exec.Command("go", "build", "-o", filepath.Join(b.bin, program), "./cmd/"+program)
	// The packages are built without cgo, and so is this.
	build.Stderr, build.Env = os.Stderr, append(os.Environ(), "CGO_ENABLED=0")
	must(build.Run())
}

func (b *bench) link(programs ...string) {
	for _, name := range programs {
		path, err := exec.LookPath(name)
		if err != nil {
			log.Panicf("%s is needed; docs/benchmarks.md says how to install it", name)
		}
		must(os.Symlink(path, filepath.Join(b.bin, name)))
	}
}

func (b *bench) command(argv ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(b.bin, argv[0]), argv[1:]...)
	cmd.Dir, cmd.Env = b.dir, append([]string{"PATH=" + b.bin, "HOME=" + b.home, "GIT_CONFIG_NOSYSTEM=1"}, b.env...)
	return cmd
}

func (b *bench) write(name, text string) {
	path := filepath.Join(b.dir, name)
	must(os.MkdirAll(filepath.Dir(path), 0o755))
	must(os.WriteFile(path, []byte(text), 0o755))
}

type sample struct {
	wall time.Duration
	mib  int64
}

// once times a whole process. Its output goes to a file, as each tool's would in CI.
func (b *bench) once(argv ...string) sample {
	out, err := os.Create(b.dir + ".out")
	must(err)
	cmd := b.command(argv...)
	cmd.Stdout, cmd.Stderr = out, out
	start := time.Now()
	err = cmd.Run()
	wall := time.Since(start)
	must(out.Close())
	if err != nil {
		text, _ := os.ReadFile(out.Name())
		log.Panicf("%v: %v\n%s", argv, err, text[max(0, len(text)-2000):])
	}
	peak := cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss >> 10
	if runtime.GOOS == "darwin" { // which counts bytes, not KiB
		peak >>= 10
	}
	return sample{wall, peak}
}

// compare times the commands in turn, so that a busy moment falls on all of them alike.
func (b *bench) compare(times int, commands ...[]string) []sample {
	samples := make([][]sample, len(commands))
	for range times {
		for i, argv := range commands {
			samples[i] = append(samples[i], b.once(argv...))
		}
	}
	medians := make([]sample, len(commands))
	for i, all := range samples {
		medians[i] = median(all)
	}
	return medians
}

func median(all []sample) sample {
	slices.SortFunc(all, func(x, y sample) int { return int(x.wall - y.wall) })
	return all[len(all)/2]
}

func ratio(a, b time.Duration) float64 { return float64(a) / float64(b) }
