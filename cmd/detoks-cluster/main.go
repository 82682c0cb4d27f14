// Detoks-cluster runs a detoks graph on many machines, with Temporal.
package main

import (
	"os"

	"github.com/detoks/detoks/internal/cluster"
)

func main() { os.Exit(cluster.Main(os.Args[1:])) }
