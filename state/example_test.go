package state_test

import (
	"fmt"
	"log"

	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

func ExampleStateValidator() {
	graph := &taskgraph.Graph{Tasks: []taskgraph.Task{{ID: "test", Run: "make test"}, {ID: "deploy", Run: "make deploy", DependsOn: []string{"test"}}}}
	var run state.Run
	for _, e := range []*state.Event{
		{Kind: state.Planned, Graph: graph, Settings: &state.Settings{}},
		{Kind: state.Moved, Task: "test", Status: state.Failed},
		{Kind: state.Moved, Task: "deploy", Status: state.Running, Attempt: 1},
	} {
		if err := run.Apply(e); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(state.StateValidator{}.Validate(&run))
	// Output: task "deploy" is running although "test", which it needs, is failed
}
