package compiler_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/detoks/detoks/compiler"
	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// printer is a runner of the program's own.
type printer struct{}

func (printer) Run(_ context.Context, a *executor.Attempt) (executor.Result, error) {
	fmt.Printf("running %q with %d results\n", a.Task.Text, len(a.Context.Inputs))
	return executor.Result{Answer: "It is in auth.go.", Outcome: executor.Done}, nil
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// A program compiles a request, inspects the plan, and runs it with its own runner.
func Example() {
	compiled := must(compiler.Request("Find the login code, then explain it", nil))
	plan := must(taskgraph.NewPlan(compiled.Graph))
	for _, node := range plan.Nodes {
		fmt.Println(node.ID, node.Type, node.Access, plan.IDs(node.Deps))
	}

	dir := must(os.MkdirTemp("", "example"))
	defer func() { _ = os.RemoveAll(dir) }()
	store := must(state.Create(dir, state.SecretsIn(os.Environ())))
	defer func() { _ = store.Close() }()
	journal := must(store.Begin(plan, state.Settings{Jobs: 4}, nil))
	defer journal.Close()

	run := executor.Executor{
		Journal: journal,
		Plan:    executor.Assign(plan, printer{}, false),
		Worker:  executor.Worker{Shell: printer{}, Workspace: executor.InPlace{Root: dir}},
	}
	err := run.Run(context.Background())
	fmt.Println(journal.Run.Status, err)
	// Output:
	// t1 explore read []
	// t2 analyze read [t1]
	// running "Find the login code" with 0 results
	// running "explain it" with 1 results
	// completed <nil>
}
