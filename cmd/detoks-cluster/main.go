// Detoks-cluster runs a detoks graph on many machines, with Temporal.
package main

import (
	"context"
	"os"

	"github.com/detoks/detoks/internal/app"
	"github.com/detoks/detoks/internal/cli"
	"github.com/detoks/detoks/internal/cluster"
)

func main() {
	if cluster.IsClearUp(os.Args[1:]) {
		if cluster.ClearUp(os.Stdin, os.Args[1:]) != nil {
			os.Exit(1)
		}
		return
	}
	dial := func(ctx context.Context, a *app.App, queue string) (cli.Cluster, error) {
		return cluster.Dial(ctx, a, queue)
	}
	os.Exit(cli.ClusterMain(os.Args[1:], dial))
}
