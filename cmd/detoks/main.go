// Detoks is make for requests: it compiles what a developer would ask a coding
// agent into a task graph, and runs that in parallel.
package main

import (
	"os"

	"github.com/detoks/detoks/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
