package main

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

type job struct {
	command string
	deps    []int
}

func identical(count int, command string) []job {
	jobs := make([]job, count)
	for i := range jobs {
		jobs[i].command = command
	}
	return jobs
}

// wire gives each job up to three dependencies among the reach jobs before it.
func wire(jobs []job, reach int, random *rand.Rand) {
	for i := 1; i < len(jobs); i++ {
		for n, from := 0, i; n < random.IntN(4) && from > max(0, i-reach); n++ {
			from = max(0, i-reach) + random.IntN(from-max(0, i-reach))
			jobs[i].deps = append(jobs[i].deps, from)
		}
	}
}

// describe writes one graph for each of the four tools. It streams, because a
// child's peak memory is never reported below that of this process.
func (b *bench) describe(jobs []job) {
	must(os.MkdirAll(b.dir, 0o755))
	all := make([]int, len(jobs))
	for i := range all {
		all[i] = i
	}
	for _, file := range []struct{ name, head, line, separator string }{
		{"graph.yaml", "tasks:\n", "  - {id: t%[1]d, run: %[2]s, depends_on: [%[3]s]}\n", ", "},
		{"Makefile", "all: %[1]s\n.PHONY: all %[1]s\n", "t%[1]d: %[3]s\n\t%[2]s\n", " "},
		{"build.ninja", "rule run\n  command = $cmd\n", "build t%[1]d: run %[3]s\n  cmd = %[2]s\n", " "},
		{"Taskfile.yml", "version: '3'\nrun: once\ntasks:\n  default: {deps: [%[1]s]}\n", "  t%[1]d: {cmds: [%[2]s], deps: [%[3]s]}\n", ", "},
	} {
		f, err := os.Create(filepath.Join(b.dir, file.name))
		must(err)
		out := bufio.NewWriter(f)
		_, _ = out.WriteString(strings.ReplaceAll(file.head, "%[1]s", names(all, file.separator)))
		for i, j := range jobs {
			_, _ = fmt.Fprintf(out, file.line, i, j.command, names(j.deps, file.separator))
		}
		must(out.Flush())
		must(f.Close())
	}
}

func names(jobs []int, separator string) string {
	all := make([]string, len(jobs))
	for i, j := range jobs {
		all[i] = "t" + strconv.Itoa(j)
	}
	return strings.Join(all, separator)
}

var tools = []string{"detoks", "make", "ninja", "go-task"}

func runners(jobs string) [][]string {
	return [][]string{{"detoks", "run", "-f", "graph.yaml", "-j", jobs}, {"make", "-j", jobs}, {"ninja", "-j", jobs}, {"task", "-C", jobs}}
}

func trueProgram() string {
	if _, err := os.Stat("/bin/true"); err == nil {
		return "/bin/true"
	}
	return "/usr/bin/true"
}

func spawn(b *bench) {
	fmt.Println("\n1,000 /bin/true tasks at -j4")
	b.describe(identical(1000, trueProgram()))
	results := b.compare(2**rounds+1, runners("4")...)
	for i, r := range results {
		fmt.Printf("  %-8s %.3f s  %.2fx make\n", tools[i], r.wall.Seconds(), ratio(r.wall, results[1].wall))
	}
}

func sleeps(b *bench) {
	random := rand.New(rand.NewPCG(1, 2))
	jobs := make([]job, 60)
	wire(jobs, 20, random)
	ends := make([]time.Duration, len(jobs))
	var critical time.Duration
	for i := range jobs {
		took := time.Duration(50+random.IntN(950)) * time.Millisecond
		for _, dep := range jobs[i].deps {
			ends[i] = max(ends[i], ends[dep])
		}
		ends[i] += took
		jobs[i].command, critical = fmt.Sprintf("sleep %.3f", took.Seconds()), max(critical, ends[i])
	}
	fmt.Printf("\nA random graph of 60 uneven sleeps at -j64, critical path %.3f s\n", critical.Seconds())
	b.describe(jobs)
	for i, r := range b.compare(min(*rounds, 3), runners("64")...) {
		fmt.Printf("  %-8s %.3f s  %+.1f%%\n", tools[i], r.wall.Seconds(), 100*(ratio(r.wall, critical)-1))
	}
}

const tenTasks = "Find the login handler, explain why it is slow, and fix it. Separately, bump the year in LICENSE, add a health endpoint and " +
	"document it in README.md. Then run the linter and run the tests, then run the build and deploy to staging."

func compileTime(b *bench) {
	fmt.Println("\nOne process for ten tasks")
	b.describe(identical(10, trueProgram()))
	b.write("go.mod", "module example\n")
	labels := []string{"detoks compile", "make -n", "task --dry"}
	for i, r := range b.compare(10**rounds+1, []string{"detoks", "compile", tenTasks}, []string{"make", "-n"}, []string{"task", "--dry"}) {
		fmt.Printf("  %-15s %.1f ms\n", labels[i], 1000*r.wall.Seconds())
	}
}

func validate(b *bench) {
	fmt.Println("\nValidate and stage a random graph")
	var previous time.Duration
	for _, count := range []int{10_000, 100_000} {
		jobs := identical(count, trueProgram())
		wire(jobs, 1000, rand.New(rand.NewPCG(3, 4)))
		b.describe(jobs)
		r := b.compare(*rounds, []string{"detoks", "inspect", "-f", "graph.yaml"}, []string{"make", "-n"})
		fmt.Printf("  %6d tasks  detoks inspect %.3f s, %d MiB;  make -n %.3f s, %d MiB\n", count, r[0].wall.Seconds(), r[0].mib, r[1].wall.Seconds(), r[1].mib)
		if previous > 0 {
			fmt.Printf("  ten times the tasks take %.1fx the time\n", ratio(r[0].wall, previous))
		}
		previous = r[0].wall
	}
}

func scale(b *bench) {
	fmt.Println("\n10,000 /bin/true tasks at -j4")
	b.describe(identical(10_000, trueProgram()))
	for i, r := range b.compare(1, runners("4")[:3]...) {
		fmt.Printf("  %-8s %.2f s, %d MiB\n", tools[i], r.wall.Seconds(), r.mib)
	}
	r := b.compare(*rounds, []string{"detoks", "status"}, []string{"detoks", "status", "--json"})
	fmt.Printf("  detoks status %.3f s, with --json %.3f s\n", r[0].wall.Seconds(), r[1].wall.Seconds())
}
