package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/detoks/detoks/internal/result"
	"github.com/detoks/detoks/internal/view"
)

func (c *cli) report() *cobra.Command {
	cmd := &cobra.Command{
		Use: "report", Short: "Write a run as one HTML file, or as Markdown for a pull request", Args: cobra.NoArgs,
		Long: "Write a run as one HTML file: its graph, timeline, prompts, output and diffs.\n" +
			"--format md writes a pull request's body instead, and also appends it to $GITHUB_STEP_SUMMARY if that is set.",
		Example: "  detoks report\n  detoks report --run k3xq -o run.html\n  detoks report --format md | gh pr create --title Port --body-file -",
	}
	runID := runFlag(cmd)
	format := choiceFlag(cmd, "format", "the report's format", "html", "md")
	file := cmd.Flags().StringP("output", "o", "", "write to `FILE`, or to standard output for - (default: html in the run's folder, md to standard output)")
	cmd.RunE = func(*cobra.Command, []string) error {
		if format.value == "md" {
			outcomes, err := c.LoadBranch(*runID)
			if err != nil {
				return err
			}
			return c.reportMarkdown(outcomes, cmp.Or(*file, "-"))
		}
		outcome, err := c.Load(*runID)
		if err != nil {
			return err
		}
		var page bytes.Buffer
		if err := view.WriteReport(&page, outcome, c.Secrets, c.Patches(outcome.Run)); err != nil {
			return err
		}
		return c.writeReport(page.String(), cmp.Or(*file, filepath.Join(outcome.Dir, "report.html")))
	}
	return cmd
}

func (c *cli) writeReport(text, path string) error {
	if path == "-" {
		return c.print(text)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		return err
	}
	return c.print(view.Visible(path) + "\n")
}

func (c *cli) reportMarkdown(outcomes []*result.Outcome, path string) error {
	// A folder that is not known cannot be in the report either.
	home, _ := os.UserHomeDir()
	cache, _ := os.UserCacheDir()
	text := view.Markdown(outcomes, c.Secrets, c.Root, []string{home, cache, os.TempDir(), c.StateDir()})
	if err := c.writeReport(text, path); err != nil {
		return err
	}
	return c.appendStepSummary(text)
}

// appendStepSummary stops at GitHub's limit for one step, past which it would drop the whole summary.
func (c *cli) appendStepSummary(text string) (err error) {
	const longest = 1 << 20
	path := os.Getenv("GITHUB_STEP_SUMMARY")
	if path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return fmt.Errorf("$GITHUB_STEP_SUMMARY: %w", err)
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	// A blank line ends whatever the file ends with.
	if info.Size() > 0 {
		text = "\n\n" + text
	}
	if info.Size()+int64(len(text)) > longest {
		c.Notify("the report is left out of $GITHUB_STEP_SUMMARY, which it would take past GitHub's limit of 1 MiB")
		return nil
	}
	_, err = file.WriteString(text)
	return err
}
