package cli

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/app"
	"github.com/detoks/detoks/shell"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// inputFlags name what to compile.
type inputFlags struct {
	file, tag, review  string
	planner            *choice
	only, attach       []string
	untilStage, rounds uint16
	check, until       string
	each, eachLine     string
	batch              uint16
	// willRun is set if the graph is about to run on this machine.
	willRun bool
}

func (f *inputFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&f.file, "file", "f", "", "read a request, a graph or a task list from `FILE`, or from standard input for -")
	cmd.Flags().StringArrayVar(&f.attach, "attach", nil, "give the agents this `FILE` to read, without turning its text into tasks; - is standard input")
	cmd.Flags().StringVar(&f.tag, "tag", "", "read the tasks under this `TAG` of a Taskmaster file")
	cmd.Flags().StringVar(&f.review, "review", "", "have every editing task reviewed by the runner of this `NAME`")
	f.planner = choiceFlag(cmd, "planner", "split the request into tasks by offline rules, or by asking a runner's model", "rules", "model")
	cmd.Flags().StringSliceVar(&f.only, "only", nil, "keep only these `TASKS` and the tasks that they depend on")
	cmd.Flags().Uint16Var(&f.untilStage, "until-stage", 0, "keep only the stages up to and including `N`")
	cmd.Flags().StringVar(&f.each, "each", "", "do the request for each file that this `GLOB` matches, or each folder if it ends in /")
	cmd.Flags().StringVar(&f.eachLine, "each-line", "", "do the request for each line that this `COMMAND` prints")
	cmd.Flags().Uint16Var(&f.batch, "batch", 0, "give each task `N` of the items of --each or --each-line, instead of one")
	cmd.Flags().StringVar(&f.check, "check", "", "require this `COMMAND` to pass after each editing task that has no check of its own")
	cmd.Flags().StringVar(&f.until, "until", "", "after the work, run this `COMMAND`, and have an agent fix what fails until it passes")
	cmd.Flags().Uint16Var(&f.rounds, "rounds", 0, "send a failure back to an agent up to `N` times (default: 5 for --until, 2 for a check)")
}

func (c *cli) compileInput(cmd *cobra.Command, f inputFlags, args []string, explain bool, adjust func(*state.Settings)) (app.Compiled, error) {
	switch {
	case f.file != "" && len(args) > 0:
		return app.Compiled{}, errors.New("give a request or -f FILE, not both")
	case f.file == "-" && slices.Contains(f.attach, "-"):
		return app.Compiled{}, errors.New("-f - and --attach - cannot both read standard input")
	case f.rounds > taskgraph.MaxRounds:
		return app.Compiled{}, fmt.Errorf("--rounds may be at most %d", taskgraph.MaxRounds)
	case f.until != "" && f.rounds == 0 && cmd.Flags().Changed("rounds"):
		return app.Compiled{}, errors.New("--until needs --rounds of 1 or more")
	case isBlank(cmd, "check") || isBlank(cmd, "until"):
		return app.Compiled{}, errors.New(`--check and --until need a command, such as "make test"`)
	case isBlank(cmd, "each"):
		return app.Compiled{}, errors.New(`--each needs a glob, such as 'src/**/*.js'`)
	case isBlank(cmd, "each-line"):
		return app.Compiled{}, errors.New(`--each-line needs a command, such as "git diff --name-only"`)
	case f.batch == 0 && cmd.Flags().Changed("batch"):
		return app.Compiled{}, errors.New("--batch must be 1 or more")
	case f.each != "" && slices.ContainsFunc(args, func(arg string) bool { return areAlikeFiles(f.each, arg) }):
		return app.Compiled{}, errors.New(`the shell seems to have expanded the glob; put it in quotes, as in --each 'src/*.js'`)
	case f.file == "" && len(args) == 0 && f.until == "":
		return app.Compiled{}, fmt.Errorf(`no request; try: %s "Run the linter and run the tests", or -f FILE`, cmd.CommandPath())
	case len(args) == 1 && (args[0] == "-" || isInputFile(args[0])):
		return app.Compiled{}, fmt.Errorf("that names a file; try: %s -f %s", cmd.CommandPath(), shell.Quote(args[0]))
	}
	in := app.Input{Request: strings.Join(args, " "), File: f.file, Stdin: c.stdin, Explain: explain, Tag: f.tag, Review: f.review, Part: taskgraph.Part{Only: f.only}}
	in.Attach, in.IsPiped = f.attach, len(args) > 0 && !isTerminal(c.stdin)
	if in.IsPiped && isTerminal(c.stderr) {
		c.openTerminal()
	}
	if cmd.Flags().Changed("until-stage") {
		in.Part.UntilStage = new(int(f.untilStage))
	}
	in.Goals = taskgraph.Goals{Check: f.check, Until: f.until}
	if cmd.Flags().Changed("rounds") {
		in.Goals.Rounds = new(int(f.rounds))
	}
	var how state.Settings
	adjust(&how)
	in.Each, in.EachLine, in.Batch, in.Branch = f.each, f.eachLine, int(f.batch), how.Branch
	ctx := cmd.Context()
	if f.planner.value == "model" {
		var release func()
		in.Planner = &app.Planner{Adjust: adjust, IsContinued: f.willRun}
		ctx, in.Planner.Hurry, release = c.interruptible(ctx)
		defer release()
	}
	return c.Compile(ctx, in)
}

// isBlank catches a variable that was not set, which would otherwise leave the work unchecked.
func isBlank(cmd *cobra.Command, flag string) bool {
	value, _ := cmd.Flags().GetString(flag)
	return cmd.Flags().Changed(flag) && strings.TrimSpace(value) == ""
}

// areAlikeFiles catches a glob without quotes, whose other matches would become words of the request.
func areAlikeFiles(first, other string) bool {
	_, firstErr := os.Lstat(first)
	_, otherErr := os.Lstat(other)
	return firstErr == nil && otherErr == nil && filepath.Ext(first) == filepath.Ext(other)
}

// isInputFile catches a forgotten -f, which would otherwise pay an agent to guess.
func isInputFile(arg string) bool {
	_, err := os.Stat(arg)
	return err == nil && slices.Contains([]string{".yaml", ".yml", ".json", ".md", ".txt"}, filepath.Ext(arg))
}

// choice is a flag with a fixed set of values, of which the first is the default.
type choice struct {
	value   string
	allowed []string
}

func choiceFlag(cmd *cobra.Command, name, usage string, allowed ...string) *choice {
	c := &choice{allowed[0], allowed}
	cmd.Flags().Var(c, name, usage)
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp))
	return c
}

func (c *choice) String() string { return c.value }

func (c *choice) Type() string { return strings.Join(c.allowed, "|") }

func (c *choice) Set(value string) error {
	c.value = value
	if !slices.Contains(c.allowed, value) {
		return fmt.Errorf("want one of %s", strings.Join(c.allowed, ", "))
	}
	return nil
}

func runFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("run", "", "act on the run with this `ID`, not the latest")
}

// sessionFlags are those that run and resume share.
type sessionFlags struct {
	given    state.Settings
	maxTime  time.Duration
	schedule *choice
	approve  []string
	yes      bool
	json     bool
}

func (f *sessionFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.IntVarP(&f.given.Jobs, "jobs", "j", 0, "run up to `N` tasks at once (default: 8 agents, and a command for each core or at least 4)")
	f.schedule = choiceFlag(cmd, "schedule", "eager starts a task once its own dependencies are done; stages waits for the whole stage before it", string(executor.Eager), string(executor.Stages))
	flags.StringVar(&f.given.Runner, "runner", "", "do agent tasks with the runner of this `NAME`")
	flags.BoolVar(&f.given.Optional, "optional", false, "also run the tasks marked optional")
	flags.StringSliceVar(&f.approve, "approve", nil, "approve these `TASKS` in advance, so that they do not wait for you")
	flags.BoolVarP(&f.yes, "yes", "y", false, "approve in advance every task that needs approval to start")
	flags.Int64Var(&f.given.Limits.Tokens, "max-tokens", 0, "pause once agents have used `N` tokens")
	flags.Float64Var(&f.given.Limits.Cost, "max-cost", 0, "pause once agents have cost this many `DOLLARS`")
	flags.DurationVar(&f.maxTime, "max-time", 0, "pause after this much `TIME`, such as 20m")
	flags.IntVar(&f.given.Limits.Steps, "max-steps", 0, "allow each agent task `N` replies from its model")
	flags.BoolVar(&f.given.NoVerify, "no-verify", false, "skip the final build and tests of changes that were made in parallel")
	flags.BoolVar(&f.given.Wait, "wait", false, "at a provider's usage limit, sleep until it ends instead of pausing the run")
	flags.BoolVar(&f.json, "json", false, "print the result as one JSON object")
}

// registerLocal adds what only a run in the working directory has.
func (f *sessionFlags) registerLocal(cmd *cobra.Command) {
	f.register(cmd)
	cmd.Flags().BoolVar(&f.given.NoTick, "no-tick", false, "leave a task list's checkboxes and statuses as they are")
}

func (f *sessionFlags) validate(cmd *cobra.Command) error {
	if cmd.Flags().Changed("jobs") && f.given.Jobs < 1 {
		return errors.New("-j must be at least 1")
	}
	if limits := f.given.Limits; limits.Tokens < 0 || limits.Cost < 0 || math.IsNaN(limits.Cost) || math.IsInf(limits.Cost, 0) || f.maxTime < 0 || limits.Steps < 0 {
		return errors.New("a --max limit must be 0 or more; 0 means no limit")
	}
	return nil
}

func (f *sessionFlags) session(cmd *cobra.Command) app.Session {
	return app.Session{Approve: f.approve, Yes: f.yes, Adjust: f.adjust(cmd)}
}

// adjust applies only the flags that were given, so that a resume keeps the rest.
func (f *sessionFlags) adjust(cmd *cobra.Command) func(*state.Settings) {
	return func(s *state.Settings) {
		for name, apply := range map[string]func(){
			"jobs":       func() { s.Jobs, s.Agents, s.Commands = f.given.Jobs, 0, 0 },
			"schedule":   func() { s.Schedule = f.schedule.value },
			"runner":     func() { s.Runner = f.given.Runner },
			"optional":   func() { s.Optional = f.given.Optional },
			"no-tick":    func() { s.NoTick = f.given.NoTick },
			"no-verify":  func() { s.NoVerify = f.given.NoVerify },
			"wait":       func() { s.Wait = f.given.Wait },
			"in-place":   func() { s.InPlace = f.given.InPlace },
			"branch":     func() { s.Branch = f.given.Branch },
			"max-tokens": func() { s.Limits.Tokens = f.given.Limits.Tokens },
			"max-cost":   func() { s.Limits.Cost = f.given.Limits.Cost },
			"max-time":   func() { s.Limits.Time = taskgraph.Duration(f.maxTime) },
			"max-steps":  func() { s.Limits.Steps = f.given.Limits.Steps },
		} {
			if cmd.Flags().Changed(name) {
				apply()
			}
		}
	}
}

func explainFlag(cmd *cobra.Command, err error) error {
	bad, isValue := errors.AsType[*pflag.InvalidValueError](err)
	if !isValue {
		return fmt.Errorf("%w; see %s --help. Put -- before a request that starts with a dash", err, cmd.CommandPath())
	}
	const whole = "a whole number, such as 8 or 100000"
	wanted := map[string]string{"int": whole, "int64": whole, "uint16": "a small whole number", "float64": "a number, such as 2.50", "duration": "a time with its unit, such as 90s or 20m"}
	if want := wanted[bad.GetFlag().Value.Type()]; want != "" {
		return fmt.Errorf("--%s wants %s, not %q", bad.GetFlag().Name, want, bad.GetValue())
	}
	return err
}
