package cli

import (
	"errors"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/spf13/cobra"

	"github.com/detoks/detoks/internal/mcpserver"
	"github.com/detoks/detoks/internal/result"
	"github.com/detoks/detoks/internal/schema"
	"github.com/detoks/detoks/internal/view"
	"github.com/detoks/detoks/taskgraph"
)

func (c *cli) doctor() *cobra.Command {
	return &cobra.Command{
		Use: "doctor", Short: "Show what detoks finds here, and how to fix what is missing", Example: "  detoks doctor", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			sections := c.Doctor()
			err := c.print(view.Checkup(sections))
			for _, section := range sections {
				if slices.ContainsFunc(section.Findings, func(f result.Finding) bool { return f.Fatal }) {
					return errors.New("fix the lines that start with !! above")
				}
			}
			return err
		},
	}
}

func (c *cli) schema() *cobra.Command {
	schemas := map[string]func() (*jsonschema.Schema, error){"graph": schema.Graph, "config": schema.Config}
	return &cobra.Command{
		Use: "schema [graph|config]", Short: "Print the JSON Schema of the graph file, or of the configuration",
		Example:   "  detoks schema graph > graph.schema.json\n  detoks schema config > config.schema.json",
		ValidArgs: []string{"graph", "config"}, Args: cobra.MatchAll(cobra.MaximumNArgs(1), cobra.OnlyValidArgs),
		RunE: func(_ *cobra.Command, args []string) error {
			described, err := schemas[append(args, "graph")[0]]()
			if err != nil {
				return err
			}
			return taskgraph.Encode(c.stdout, described, taskgraph.JSON)
		},
	}
}

func (c *cli) mcp() *cobra.Command {
	cmd := &cobra.Command{
		Use: "mcp", Short: "Let a coding agent start, follow and steer runs, as an MCP server on standard input and output", Args: cobra.NoArgs,
		Example: "  claude mcp add detoks -- detoks mcp",
	}
	isDetached := cmd.Flags().Bool(mcpserver.DetachedFlag, false, "do one run for a server")
	cmd.Flag(mcpserver.DetachedFlag).Hidden = true
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *isDetached {
			ctx, hurry, release := c.interruptible(cmd.Context())
			defer release()
			return mcpserver.RunDetached(ctx, c.App, c.stdin, c.stdout, c.stderr, hurry)
		}
		ctx, release := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer release()
		return mcpserver.Serve(ctx, version(), c.stderr)
	}
	return cmd
}
