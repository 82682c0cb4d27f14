// Package mcpserver offers compiling, running and steering to other tools. No
// tool opens a gate: a run that needs a person pauses, as it does with no terminal.
package mcpserver

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/detoks/detoks/internal/app"
	"github.com/detoks/detoks/internal/view"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

type input struct {
	Request string   `json:"request,omitempty" jsonschema:"What to do, in English or Korean"`
	File    string   `json:"file,omitempty" jsonschema:"A graph or a task list such as tasks.md, in place of a request"`
	Graph   string   `json:"graph,omitempty" jsonschema:"A graph as compile returns it, in place of a request"`
	Only    []string `json:"only,omitempty" jsonschema:"Keep only these tasks, and what they need"`

	Each     string `json:"each,omitempty" jsonschema:"Do the request once for each file that this glob matches"`
	EachLine string `json:"each_line,omitempty" jsonschema:"Do the request once for each line that this shell command prints. It is a task of the run, and is gated as any command is"`
	Batch    uint16 `json:"batch,omitempty" jsonschema:"How many items each task gets"`
}

// Serve answers on standard input and output until the client leaves or ctx ends. The runs that it has started go on. Their progress goes to log.
func Serve(ctx context.Context, version string, log io.Writer) error {
	server := mcp.NewServer(&mcp.Implementation{Name: "detoks", Version: version}, nil)
	s := service{ctx, log, &sync.Map{}}
	add(s, server, "compile", true, "Turn a request or a task list into a task graph in YAML. It is offline and runs nothing.", compile)
	add(s, server, "inspect", true, "Validate a graph and explain, as JSON, its stages, each edge and what would run each task.", inspect)
	add(s, server, "run", false, "Run a request, a graph or a task list in parallel through the shell and coding agents, and return each task's result as JSON. "+
		"A long run is returned as running, and goes on also if this call is cancelled or times out: follow it with status and wait, and do not start it again. "+
		"A task that needs approval waits: ask the user to type detoks approve TASK and detoks resume.", run)
	add(s, server, "status", true, "Return, as JSON, how a run stands, also while it is going, or wait for it to end. "+
		"A fan-out has its counts and 20 items, those that wait or failed first; task and skip give the others.", status)
	add(s, server, "tell", false, "Answer a task's question, steer a running task, add to a pending one, or retry a failed one. It allows no command and opens no gate.", tell)
	add(s, server, "stop", false, "Fail one task and keep its work, while the rest of the run goes on. With all, interrupt the whole run, which the user can resume.", stop)
	add(s, server, "add", false, "Compile a request into a run. A task that needs approval waits for the user.", addWork)
	add(s, server, "undo", false, "Take one task's edits back, unless later work depends on them. The task is left for a resume.", undo)
	if err := server.Run(ctx, &mcp.StdioTransport{}); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

type service struct {
	life context.Context
	log  io.Writer
	// processes has a *detached for the id of each run that this server has started.
	processes *sync.Map
}

// call is one use of a tool. Each has an App of its own, and so reads the configuration afresh.
type call struct {
	*app.App
	service
	// doing is the message of its progress notifications.
	doing atomic.Value
	out   strings.Builder
}

func add[In any](s service, server *mcp.Server, name string, readOnly bool, description string, do func(context.Context, *call, In) error) {
	tool := &mcp.Tool{Name: name, Description: description, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: readOnly}}
	mcp.AddTool(server, tool, func(ctx context.Context, request *mcp.CallToolRequest, in In) (*mcp.CallToolResult, any, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(s.life, cancel)()
		var notices []mcp.Content
		var mu sync.Mutex
		var a *app.App
		a, err := app.New(func(notice string) {
			mu.Lock()
			defer mu.Unlock()
			notices = append(notices, &mcp.TextContent{Text: "note: " + a.Secrets.Hide(notice)})
		})
		if err != nil {
			return nil, nil, err
		}
		c := &call{App: a, service: s}
		defer c.sendProgress(ctx, request)()
		if err := do(ctx, c, in); err != nil {
			return nil, nil, errors.New(a.Secrets.Hide(err.Error()))
		}
		hide := a.Secrets.Hide
		if name == "compile" {
			hide = a.Secrets.HideVariables
		}
		return &mcp.CallToolResult{Content: append([]mcp.Content{&mcp.TextContent{Text: hide(c.out.String())}}, notices...)}, nil, nil
	})
}

func compileInput(ctx context.Context, a *app.App, in input) (app.Compiled, error) {
	given := cmp.Or(in.Request, in.File, in.Graph)
	if given == "" || len(given) != len(in.Request+in.File+in.Graph) || in.File == "-" || strings.HasPrefix(in.File, "/dev/") {
		return app.Compiled{}, errors.New(`give exactly one of "request", "file" and "graph"`)
	}
	if in.Graph != "" {
		in.File = "-"
	}
	// A client that writes the graph could leave a gate out.
	return a.Compile(ctx, app.Input{
		Request: in.Request, File: in.File, Stdin: strings.NewReader(in.Graph), Explain: true, Gate: true, Part: taskgraph.Part{Only: in.Only},
		Each: in.Each, EachLine: in.EachLine, Batch: int(in.Batch),
	})
}

func compile(ctx context.Context, c *call, in input) error {
	compiled, err := compileInput(ctx, c.App, in)
	if err != nil {
		return err
	}
	return taskgraph.Write(&c.out, compiled.Graph, taskgraph.YAML)
}

func inspect(ctx context.Context, c *call, in input) error {
	compiled, err := compileInput(ctx, c.App, in)
	if err != nil {
		return err
	}
	plan, err := c.Inspect(compiled, state.Settings{})
	if err != nil {
		return err
	}
	return taskgraph.Encode(&c.out, view.Inspect(plan, compiled.Types, compiled.MayBeReordered()).Folded().Whole(), taskgraph.JSON)
}
