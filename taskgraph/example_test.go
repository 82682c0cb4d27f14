package taskgraph_test

import (
	"fmt"

	"github.com/detoks/detoks/taskgraph"
)

func ExampleParallelClassifier() {
	fmt.Println(taskgraph.ParallelClassifier{}.Stages(&taskgraph.Graph{Tasks: []taskgraph.Task{
		{ID: "build", Run: "make", DependsOn: []string{"lint", "test"}}, {ID: "lint", Run: "make lint"}, {ID: "test", Run: "make test"},
	}}))
	// Output: [[lint test] [build]] <nil>
}

func ExampleRead() {
	_, err := taskgraph.Read("plan.yaml", []byte("tasks:\n- {id: build, run: make}\n- {id: test, run: make test, depends_on: biuld}"))
	fmt.Println(err)
	// Output: plan.yaml:3:42: task "test" needs unknown task "biuld"; did you mean "build"?
}
