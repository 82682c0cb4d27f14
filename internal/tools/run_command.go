package tools

import "context"

func runCommand(env Env) Tool {
	type arguments struct {
		Command string `json:"command"`
	}
	return define("run_command", Runs, "Run a shell command in the working directory. Any but those that your task allows needs the user's approval.",
		func(ctx context.Context, a arguments) (string, error) { return env.Run(ctx, a.Command) })
}
