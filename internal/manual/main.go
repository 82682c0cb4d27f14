// Manual writes the man pages and shell completions that a release ships.
//
//	go run ./internal/manual FOLDER
package main

import (
	"errors"
	"log"
	"os"
	"path/filepath"

	"github.com/spf13/cobra/doc"

	"github.com/detoks/detoks/internal/cli"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("name the folder to write to")
	}
	root, cluster := cli.Command(), cli.ClusterCommand()
	root.DisableAutoGenTag, cluster.DisableAutoGenTag = true, true
	pages, completions := filepath.Join(os.Args[1], "man"), filepath.Join(os.Args[1], "completions")
	if err := errors.Join(
		os.MkdirAll(pages, 0o755), os.MkdirAll(completions, 0o755),
		doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "detoks", Manual: "detoks manual"}, pages),
		doc.GenManTree(cluster, &doc.GenManHeader{Section: "1", Source: "detoks", Manual: "detoks manual"}, pages),
		root.GenBashCompletionFileV2(filepath.Join(completions, "detoks.bash"), true),
		root.GenZshCompletionFile(filepath.Join(completions, "detoks.zsh")),
		root.GenFishCompletionFile(filepath.Join(completions, "detoks.fish"), true),
	); err != nil {
		log.Fatal(err)
	}
}
