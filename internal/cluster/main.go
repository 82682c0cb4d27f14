package cluster

import (
	"context"
	"os"

	"github.com/detoks/detoks/internal/app"
	"github.com/detoks/detoks/internal/cli"
)

// Main runs detoks-cluster and returns its exit code.
func Main(args []string) int {
	if len(args) == 3 && args[0] == clearUpCommand {
		if clearUp(os.Stdin, args[1], args[2]) != nil {
			return 1
		}
		return 0
	}
	return cli.ClusterMain(args, func(ctx context.Context, a *app.App, queue string) (cli.Cluster, error) { return dial(ctx, a, queue) })
}
