package executor_test

import (
	"fmt"
	"log"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/taskgraph"
)

func ExampleScheduler() {
	plan, err := taskgraph.NewPlan(&taskgraph.Graph{Tasks: []taskgraph.Task{
		{ID: "lint", Run: "make lint"}, {ID: "test", Run: "make test"}, {ID: "deploy", Run: "make deploy", DependsOn: []string{"test"}},
	}})
	if err != nil {
		log.Fatal(err)
	}
	scheduler := executor.NewScheduler(plan, make([]executor.Job, len(plan.Nodes)), executor.Policy{Jobs: 4}, nil)
	show := func() {
		for _, d := range scheduler.Next() {
			fmt.Println(plan.Nodes[d.Node].ID, d.Status)
		}
	}
	show()
	scheduler.Report(1, executor.Failed, "exit code 1")
	show()
	// Output:
	// test running
	// lint running
	// test failed
	// deploy skipped
}
