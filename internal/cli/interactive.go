package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/detoks/detoks/internal/app"
	"github.com/detoks/detoks/internal/result"
	"github.com/detoks/detoks/internal/view"
	"github.com/detoks/detoks/shell"
	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

// converse is bare detoks: request after request, each of which continues the last one that ran.
func (c *cli) converse(cmd *cobra.Command, _ []string) error {
	if c.terminal == nil {
		return cmd.Help()
	}
	c.progress.Say("Type a request. You see its plan before anything runs. A command such as diff or undo works too. Ctrl-D leaves.\n")
	// Between two questions, too, Ctrl-C does not leave.
	ignored := make(chan os.Signal, 1)
	signal.Notify(ignored, os.Interrupt)
	defer signal.Stop(ignored)
	for previous := (*string)(nil); ; {
		request, typed := c.readRequest(cmd.Context())
		if !typed || request == "exit" || request == "quit" {
			return nil
		} else if request == "" {
			continue
		} else if args := commandIn(request, cmd); args != nil {
			runAtPrompt(cmd.Context(), args)
			continue
		}
		compiled, err := c.Compile(cmd.Context(), app.Input{Request: request})
		if err == nil {
			compiled, err = c.consider(cmd.Context(), compiled, nil)
		}
		if err == nil {
			err = c.attend(cmd, &sessionFlags{}, "", func(ctx context.Context, session app.Session) (*result.Outcome, error) {
				outcome, err := c.Run(ctx, compiled, previous, session)
				if outcome != nil {
					previous = &outcome.Run.ID
				}
				return outcome, err
			})
		}
		c.complain(err)
	}
}

// readRequest gives an empty line for Ctrl-C, at which the terminal drops what was typed.
func (c *cli) readRequest(ctx context.Context) (request string, typed bool) {
	line, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	request, typed = c.progress.AskAtLength(line, "\ndetoks> ")
	return request, typed || line.Err() != nil && ctx.Err() == nil
}

// askAboutPlan takes Ctrl-C for no answer.
func (c *cli) askAboutPlan(ctx context.Context, question string) (answer string, typed bool) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	return c.progress.Ask(ctx, question)
}

// runAtPrompt runs one of detoks's commands, which Ctrl-C ends.
func runAtPrompt(ctx context.Context, args []string) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	c := newCLI()
	root := c.root()
	root.SetContext(ctx)
	c.execute(root, args)
}

// commandIn returns the arguments of a line that is one of detoks's commands. "undo the rename" is a request.
func commandIn(line string, root *cobra.Command) []string {
	words := shell.Argv("detoks " + strings.TrimPrefix(line, "detoks "))
	if len(words) < 2 || words[1] == "mcp" || !slices.Contains(commandNames(root), words[1]) {
		return nil
	}
	namesTask := len(words) == 3 && slices.Contains([]string{"status", "logs", "diff", "approve", "reject", "undo"}, words[1])
	if strings.HasPrefix(line, "detoks ") || len(words) == 2 || strings.HasPrefix(words[2], "-") || namesTask {
		return words[1:]
	}
	return nil
}

var errDropped = exitError{exitBadInput, errors.New("dropped; nothing was run")}

// consider shows a plan until the user runs it or drops it.
func (c *cli) consider(ctx context.Context, compiled app.Compiled, adjust func(*state.Settings)) (app.Compiled, error) {
	if c.terminal == nil {
		return compiled, errors.New("--edit needs a terminal; without one, use compile -o FILE, edit that, and run -f FILE")
	}
	var text bytes.Buffer
	if err := taskgraph.Write(&text, compiled.Graph, taskgraph.YAML); err != nil {
		return compiled, err
	}
	for graph, problem := text.Bytes(), error(nil); ; {
		if problem == nil {
			problem = c.showPlan(compiled, adjust)
		}
		question := "[r]un, [e]dit or [d]rop? "
		c.complain(problem)
		if problem != nil {
			question = "[e]dit or [d]rop? "
		}
		switch answer, typed := c.askAboutPlan(ctx, question); strings.ToLower(answer) {
		case "r", "run", "y", "yes":
			if problem == nil {
				return compiled, nil
			}
		case "e", "edit":
			// A graph with a mistake is kept as it was typed, for the next edit.
			graph, problem = c.edit(graph)
			if problem == nil {
				compiled, problem = c.Edited(compiled, graph)
			}
		case "d", "drop", "n", "no":
			return compiled, errDropped
		default:
			if !typed {
				return compiled, errDropped
			}
		}
	}
}

func (c *cli) showPlan(compiled app.Compiled, adjust func(*state.Settings)) error {
	how, err := c.Settings(adjust)
	if err != nil {
		return err
	}
	assigned, err := c.Inspect(compiled, how)
	if err != nil {
		return err
	}
	c.progress.Say(view.PlanLines(assigned, true))
	return assigned.Err(func(int) bool { return false })
}

func (c *cli) edit(text []byte) ([]byte, error) {
	file, err := os.CreateTemp("", "detoks-*.yaml")
	if err != nil {
		return text, err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	if _, err := file.Write(text); errors.Join(err, file.Close()) != nil {
		return text, fmt.Errorf("cannot write %s", file.Name())
	}
	// As for git, the variable is a command line, and Ctrl-C is the editor's to handle.
	editor := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"), "vi")
	cmd := exec.Command("/bin/sh", "-c", editor+` "$1"`, editor, file.Name())
	cmd.Stdin, cmd.Stdout, cmd.Stderr = c.terminal, c.stderr, c.stderr
	ignored := make(chan os.Signal, 1)
	signal.Notify(ignored, os.Interrupt)
	defer signal.Stop(ignored)
	if err := cmd.Run(); err != nil {
		c.Notify(fmt.Sprintf("%s failed (%v), so the plan is as it was; $EDITOR chooses the editor", editor, err))
		return text, nil
	}
	return os.ReadFile(file.Name())
}
