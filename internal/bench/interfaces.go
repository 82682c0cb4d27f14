package main

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/detoks/detoks/compiler"
)

// interfaces times the same work through each way to reach detoks. The peer of each is the command line.
func interfaces(b *bench) {
	b.env = terminal
	b.describe(identical(1000, trueProgram()))
	b.write("go.mod", "module example\n")
	const run = "detoks run -f graph.yaml -j 4"
	runs := b.compare(2**rounds+1, runners("4")[0], inTerminal(run))
	fmt.Println("\n1,000 /bin/true tasks at -j4")
	for _, t := range []timing{
		{"command line", runs[0]}, {"live view", runs[1]}, {"MCP", b.overMCP(2**rounds+1, "run", map[string]any{"file": "graph.yaml", "jobs": 4})},
	} {
		fmt.Printf("  %-13s %.3f s\n", t.label, t.wall.Seconds())
	}

	b.describe(identical(10, trueProgram())) // the same project as in the section compile
	times := 10**rounds + 1
	commands := compiler.Commands{"test": "go test ./...", "lint": "go vet ./...", "build": "go build ./..."}
	fmt.Println("\nCompiling a request of ten tasks")
	for _, t := range []timing{
		{"command line", b.compare(times, []string{"detoks", "compile", tenTasks})[0]},
		{"MCP", b.overMCP(times, "compile", map[string]any{"request": tenTasks})},
		{"Go API", inProcess(times, func() error {
			_, err := compiler.Request(tenTasks, commands)
			return err
		})},
	} {
		fmt.Printf("  %-13s %.2f ms\n", t.label, 1000*t.wall.Seconds())
	}
}

// terminal is the environment that inTerminal needs.
var terminal = []string{"TERM=xterm-256color", "SHELL=/bin/sh"}

// inTerminal runs a command in a new tmux, which draws the view and answers its queries as any terminal does.
// tmux passes on no exit code, so a file stands for it.
func inTerminal(command string) []string {
	const script = `tmux -S ../tmux.$$ -f /dev/null new -d -x 120 -y 40 "$1 && : >../passed; tmux wait -S ended" ";" wait ended; rm ../passed`
	return []string{"sh", "-c", script, "sh", command}
}

// overMCP times calls to a server that is already connected.
func (b *bench) overMCP(times int, tool string, arguments map[string]any) sample {
	ctx := context.Background()
	client := mcp.NewClient(&mcp.Implementation{Name: "bench"}, nil)
	session, err := client.Connect(ctx, &mcp.CommandTransport{Command: b.command("detoks", "mcp")}, nil)
	must(err)
	defer func() { must(session.Close()) }()
	return inProcess(times, func() error {
		answer, err := session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: arguments})
		if err == nil && answer.IsError {
			log.Panicf("%s over MCP: %+v", tool, answer.Content[0])
		}
		return err
	})
}

func inProcess(times int, work func() error) sample {
	calls := make([]sample, times)
	for n := range calls {
		start := time.Now()
		must(work())
		calls[n].wall = time.Since(start)
	}
	return median(calls)
}
