package cli

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/detoks/detoks/internal/app"
	"github.com/detoks/detoks/internal/view"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

func (c *cli) compile() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compile [REQUEST]",
		Short: "Print the task graph of a request",
		Long:  "Print the task graph of a request. Without --planner model, this is offline and runs nothing; its output can be edited, and runs with run -f.",
		Example: `  detoks compile "Create a new endpoint and test it"
  detoks compile -f request.txt -o plan.yaml
  detoks compile "Run the linter and the tests" | detoks run -f -`,
	}
	var input inputFlags
	input.register(cmd)
	format := choiceFlag(cmd, "format", "syntax of the graph", "yaml", "json")
	file := cmd.Flags().StringP("output", "o", "", "write the graph to `FILE`")
	runner := cmd.Flags().String("runner", "", "with --planner model, plan with the runner of this `NAME`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		compiled, err := c.compileInput(cmd, input, args, false, func(s *state.Settings) { s.Runner = *runner })
		if err != nil {
			return err
		}
		if *file == "" || *file == "-" {
			return taskgraph.Write(c.stdout, compiled.Graph, taskgraph.Format(format.value))
		}
		if !cmd.Flags().Changed("format") && filepath.Ext(*file) == ".json" {
			format.value = "json"
		}
		if source, _ := os.Stat(input.file); source != nil {
			if target, _ := os.Stat(*file); os.SameFile(source, target) {
				return errors.New("-o names the input file, whose comments and wording would be lost; choose another name")
			}
		}
		var graph bytes.Buffer
		if err := taskgraph.Write(&graph, compiled.Graph, taskgraph.Format(format.value)); err != nil {
			return err
		}
		return os.WriteFile(*file, graph.Bytes(), 0o666)
	}
	return cmd
}

func (c *cli) inspect() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "inspect [REQUEST]",
		Short: "Show the tasks of a request or a file, their order and the reasons for it, without running them",
		Example: `  detoks inspect "Find the module, inspect the flow, and patch the bug"
  detoks inspect -f plan.yaml --format dot | dot -Tsvg > plan.svg
  detoks inspect --run 20270101-093000-k3xq`,
	}
	var input inputFlags
	input.register(cmd)
	format := choiceFlag(cmd, "format", "how to show the graph", "text", "yaml", "json", "mermaid", "dot")
	runID := cmd.Flags().String("run", "", "show the graph of the past run with this `ID`")
	runner := cmd.Flags().String("runner", "", "show what would happen with the runner of this `NAME`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var compiled app.Compiled
		how := state.Settings{Runner: *runner}
		var err error
		switch {
		case *runID == "":
			compiled, err = c.compileInput(cmd, input, args, true, func(s *state.Settings) { s.Runner = *runner })
		case input.file != "" || len(args) > 0:
			err = errors.New("give --run or a request, not both")
		default:
			compiled, how, err = c.Recorded(*runID)
		}
		if err != nil {
			return err
		}
		plan, err := c.Inspect(compiled, how)
		if err != nil {
			return err
		}
		return c.printInspection(view.Inspect(plan, compiled.Types, compiled.MayBeReordered()), format.value)
	}
	return cmd
}

func (c *cli) printInspection(inspection *view.Inspection, format string) error {
	switch format {
	case "text":
		return inspection.WriteText(c.stdout)
	case "mermaid", "dot":
		return inspection.WriteDiagram(c.stdout, format)
	}
	return taskgraph.Encode(c.stdout, inspection.Whole(), taskgraph.Format(format))
}
