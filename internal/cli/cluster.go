package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/app"
	"github.com/detoks/detoks/internal/result"
	"github.com/detoks/detoks/internal/view"
	"github.com/detoks/detoks/state"
)

// Cluster is the runs of one task queue. It is an interface so that detoks itself links no Temporal.
type Cluster interface {
	// Work serves the queue until ctx ends.
	Work(ctx context.Context, slots int, hurry <-chan struct{}) error
	Submit(ctx context.Context, compiled app.Compiled, remote string, lostAfter time.Duration, session app.Session) (id string, err error)
	// Runs lists the latest first.
	Runs(ctx context.Context) ([]result.ClusterRun, error)
	Find(ctx context.Context, id string, sole bool) (string, error)
	// Follow returns once the run has ended or paused.
	Follow(ctx context.Context, id string, session app.Session) (*result.Outcome, error)
	Load(ctx context.Context, id string) (*result.Outcome, error)
	// Decide answers for a node, or for the command that it wants to run.
	Decide(ctx context.Context, id string, node int, command string, approved bool) error
	// Steer returns once the run has acted on the order, or says why it has not.
	Steer(ctx context.Context, id string, order state.Order) error
	Resume(ctx context.Context, id string, session app.Session) error
	Cancel(ctx context.Context, id string) error
	Close()
}

// Dialer connects to the queue of a name.
type Dialer func(ctx context.Context, a *app.App, queue string) (Cluster, error)

type clusterCLI struct {
	*cli
	dial  Dialer
	queue string
}

// ClusterCommand returns the command tree of detoks-cluster, for generating its manual.
func ClusterCommand() *cobra.Command { return (&clusterCLI{cli: newCLI()}).root() }

// ClusterMain runs detoks-cluster and returns its exit code.
func ClusterMain(args []string, dial Dialer) int {
	c := &clusterCLI{cli: newCLI(), dial: dial}
	return c.execute(c.root(), args)
}

func (c *clusterCLI) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "detoks-cluster",
		Short: "Run a detoks graph on many machines, with Temporal",
		Long: `detoks-cluster runs what detoks runs, on workers that share a Temporal task queue and a git remote.
The result is a branch there. Whoever can submit to a queue can run commands on its workers.

The server is found as by Temporal's own tools: TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE, TEMPORAL_API_KEY,
TEMPORAL_TLS_* or TEMPORAL_PROFILE. The exit codes are those of detoks.`,
		Example: "  detoks-cluster worker --slots 4\n  detoks-cluster run --remote origin -f tasks.md",
	}
	root.PersistentFlags().StringVar(&c.queue, "queue", "detoks", "the `NAME` of the task queue")
	root.AddCommand(c.worker(), c.run(), c.watch(), c.resume(), c.status(), c.logs(), c.report(), c.runs(), c.decide("approve", true), c.decide("reject", false), c.cancel())
	root.AddCommand(steering("detoks-cluster", c.steer)...)
	return root
}

func (c *clusterCLI) connected(cmd *cobra.Command, do func(Cluster) error) error {
	cluster, err := c.dial(cmd.Context(), c.App, c.queue)
	if err != nil {
		return err
	}
	defer cluster.Close()
	return do(cluster)
}

// onRun makes a command act on the run that --run names. One that changes a run takes no guess among several.
func (c *clusterCLI) onRun(cmd *cobra.Command, changes bool, do func(cluster Cluster, id string, args []string) error) *cobra.Command {
	runID := runFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return c.connected(cmd, func(cluster Cluster) error {
			id, err := cluster.Find(cmd.Context(), *runID, changes)
			if err != nil {
				return err
			}
			return do(cluster, id, args)
		})
	}
	return cmd
}

func (c *clusterCLI) hints(id string) view.Hints {
	hints := view.Hints{Program: "detoks-cluster", Pin: " --run " + id}
	if c.queue != "detoks" {
		hints.Pin += " --queue " + c.queue
	}
	return hints
}

func (c *clusterCLI) worker() *cobra.Command {
	cmd := &cobra.Command{
		Use: "worker", Short: "Run tasks from a queue on this machine, with its agents and keys", Args: cobra.NoArgs,
		Example: "  detoks-cluster worker\n  detoks-cluster worker --queue team --slots 8",
	}
	slots := cmd.Flags().Uint16("slots", 4, "run up to `N` tasks at once")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *slots == 0 {
			return errors.New("--slots must be at least 1")
		}
		return c.connected(cmd, func(cluster Cluster) error {
			ctx, hurry, release := c.interruptible(cmd.Context())
			defer release()
			return cluster.Work(ctx, int(*slots), hurry)
		})
	}
	return cmd
}

func (c *clusterCLI) run() *cobra.Command {
	cmd := &cobra.Command{
		Use: "run --remote REMOTE [REQUEST]", Short: "Compile a request, or read a graph or a task list, and run it on the workers",
		Long:    "Run on the workers, and follow the run. Ctrl-C cancels it; closing the terminal or the laptop does not.",
		Example: "  detoks-cluster run --remote origin -f tasks.md --branch feature\n  detoks-cluster run --remote origin --detach -f plan.yaml",
	}
	var input inputFlags
	var flags sessionFlags
	input.register(cmd)
	flags.register(cmd)
	const usualJobs = 64
	cmd.Flags().Lookup("jobs").Usage = "queue up to `N` tasks at once (default 64)"
	remote := cmd.Flags().String("remote", "", "move code through this git `REMOTE`, by name or address, which the workers can push to")
	_ = cmd.MarkFlagRequired("remote")
	cmd.Flags().StringVar(&flags.given.Branch, "branch", "", "the `NAME` of the branch to create or add to; with {item} in it, each item gets its own (default: detoks/ and the run's id)")
	lostAfter := cmd.Flags().Duration("lost-after", time.Minute, "move a task to another worker when its own has not been heard from for this `TIME`, such as 2m")
	detach := cmd.Flags().Bool("detach", false, "print the run's id, and do not follow it")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := flags.validate(cmd); err != nil {
			return err
		} else if *lostAfter < 3*time.Second {
			return errors.New("--lost-after must be at least 3s")
		}
		compiled, err := c.compileInput(cmd, input, args, false, flags.adjust(cmd))
		if err != nil {
			return err
		}
		session := flags.session(cmd)
		session.Adjust = func(s *state.Settings) {
			s.Jobs = usualJobs
			flags.adjust(cmd)(s)
		}
		return c.connected(cmd, func(cluster Cluster) error {
			id, err := cluster.Submit(cmd.Context(), compiled, *remote, *lostAfter, session)
			if err != nil {
				return err
			} else if *detach {
				return c.print(id + "\n")
			}
			c.progress.Say("Submitted. To follow it from anywhere: " + c.hints(id).Command("watch") + "\n")
			return c.follow(cmd, cluster, id, flags.json, true)
		})
	}
	return cmd
}

// follow shows a run until it ends or pauses. If the run is this command's own, Ctrl-C cancels it.
func (c *clusterCLI) follow(cmd *cobra.Command, cluster Cluster, id string, asJSON, own bool) error {
	ctx, leave := context.WithCancel(cmd.Context())
	defer leave()
	c.signals = make(chan os.Signal, 2)
	signal.Notify(c.signals, os.Interrupt)
	defer signal.Stop(c.signals)
	go func() {
		for cancels := own; ; cancels = false {
			<-c.signals
			if !cancels {
				leave()
				return
			}
			c.progress.Say("Cancelling the run. Press Ctrl-C again to stop waiting for that.\n")
			c.complain(cluster.Cancel(ctx, id))
		}
	}()
	outcome, err := c.watched(app.Session{}, nil, func(session app.Session) (*result.Outcome, error) { return cluster.Follow(ctx, id, session) })
	return c.conclude(outcome, err, c.hints(id), asJSON)
}

func (c *clusterCLI) watch() *cobra.Command {
	cmd := &cobra.Command{Use: "watch", Short: "Follow a run until it ends or pauses, and exit as run would", Example: "  detoks-cluster watch --run k3xq", Args: cobra.NoArgs}
	asJSON := cmd.Flags().Bool("json", false, "print the result as one JSON object")
	return c.onRun(cmd, false, func(cluster Cluster, id string, _ []string) error { return c.follow(cmd, cluster, id, *asJSON, false) })
}

func (c *clusterCLI) resume() *cobra.Command {
	cmd := &cobra.Command{Use: "resume", Short: "Continue a failed, paused or cancelled run", Example: "  detoks-cluster resume --max-cost 20", Args: cobra.NoArgs}
	var flags sessionFlags
	flags.register(cmd)
	return c.onRun(cmd, true, func(cluster Cluster, id string, _ []string) error {
		if err := flags.validate(cmd); err != nil {
			return err
		}
		if err := cluster.Resume(cmd.Context(), id, flags.session(cmd)); err != nil {
			return err
		}
		return c.follow(cmd, cluster, id, flags.json, true)
	})
}

func (c *clusterCLI) status() *cobra.Command {
	cmd := &cobra.Command{
		Use: "status [TASK]", Short: "Show the status of the queue's latest run, or of one task or fan-out", Args: cobra.MaximumNArgs(1),
		Example: "  detoks-cluster status --run k3xq --json",
	}
	asJSON := cmd.Flags().Bool("json", false, "print one JSON object")
	return c.onRun(cmd, false, func(cluster Cluster, id string, args []string) error {
		outcome, err := cluster.Load(cmd.Context(), id)
		if outcome == nil {
			return err
		}
		return errors.Join(c.printStatus(outcome, strings.Join(args, ""), c.hints(id), *asJSON), err)
	})
}

func (c *clusterCLI) runs() *cobra.Command {
	cmd := &cobra.Command{Use: "runs", Short: "List the queue's runs, the latest first", Example: "  detoks-cluster runs", Args: cobra.NoArgs}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return c.connected(cmd, func(cluster Cluster) error {
			runs, err := cluster.Runs(cmd.Context())
			var text strings.Builder
			for _, run := range runs {
				fmt.Fprintf(&text, "%s  %s\n", view.Visible(run.ID), map[bool]string{true: "open", false: "ended"}[run.Open])
			}
			return errors.Join(err, c.print(text.String()))
		})
	}
	return cmd
}

func (c *clusterCLI) logs() *cobra.Command {
	cmd := &cobra.Command{Use: "logs TASK", Short: "Print the output of a task that has ended", Example: "  detoks-cluster logs T012", Args: needsTask}
	return c.onRun(cmd, false, func(cluster Cluster, id string, args []string) error {
		outcome, err := cluster.Load(cmd.Context(), id)
		if outcome == nil {
			return err
		}
		return c.LogsOf(c.verbatim(), outcome, args[0])
	})
}

func (c *clusterCLI) report() *cobra.Command {
	cmd := &cobra.Command{
		Use: "report", Short: "Write a run as Markdown for a pull request", Args: cobra.NoArgs,
		Long:    "Write a run as a pull request's body, and also append it to $GITHUB_STEP_SUMMARY if that is set.",
		Example: "  detoks-cluster report --format md | gh pr create --head feature --title Port --body-file -",
	}
	choiceFlag(cmd, "format", "the report's format", "md")
	file := cmd.Flags().StringP("output", "o", "-", "write to `FILE`, or to standard output for -")
	return c.onRun(cmd, false, func(cluster Cluster, id string, _ []string) error {
		outcome, err := cluster.Load(cmd.Context(), id)
		if outcome == nil {
			return err
		}
		return errors.Join(c.reportMarkdown([]*result.Outcome{outcome}, *file), err)
	})
}

func (c *clusterCLI) decide(verb string, approved bool) *cobra.Command {
	cmd := decisionCommand("detoks-cluster", verb, approved)
	return c.onRun(cmd, true, func(cluster Cluster, id string, args []string) error {
		outcome, err := cluster.Load(cmd.Context(), id)
		if outcome == nil {
			return err
		}
		nodes, err := app.Decidable(outcome.Run, args[0], approved)
		if err != nil {
			return err
		}
		for _, i := range nodes {
			if err := cluster.Decide(cmd.Context(), id, i, executor.QuestionOf(outcome.Run, i).Ask.Command, approved); err != nil {
				return err
			}
		}
		i := nodes[0]
		if len(nodes) > 1 {
			i, _ = outcome.Run.Plan.Index(args[0])
		}
		return c.print(view.Decided(outcome.Run, i, approved, c.hints(id).Command("watch")))
	})
}

func (c *clusterCLI) steer(cmd *cobra.Command, wishOf func([]string) app.Wish) {
	c.onRun(cmd, true, func(cluster Cluster, id string, args []string) error {
		outcome, err := cluster.Load(cmd.Context(), id)
		if outcome == nil {
			return err
		}
		order, err := c.OrderFor(outcome.Run, wishOf(args))
		if err != nil {
			return err
		}
		if err := cluster.Steer(cmd.Context(), id, order); err != nil {
			return err
		}
		return c.print(view.Ordered(order, true, "") + "Next: " + c.hints(id).Command("watch") + "\n")
	})
}

func (c *clusterCLI) cancel() *cobra.Command {
	cmd := &cobra.Command{Use: "cancel", Short: "Stop a run and its processes on the workers; finished work stays on its branch", Example: "  detoks-cluster cancel --run k3xq", Args: cobra.NoArgs}
	return c.onRun(cmd, true, func(cluster Cluster, id string, _ []string) error {
		if err := cluster.Cancel(cmd.Context(), id); err != nil {
			return err
		}
		return c.print(fmt.Sprintf("Cancelling run %s.\nNext: %s\n", id, c.hints(id).Command("watch")))
	})
}
