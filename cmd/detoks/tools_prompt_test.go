//go:build tools

package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWithCtrlCAtThePrompt(t *testing.T) {
	term := newTerminal(t)
	term.write("../do/t1", "echo explained")
	term.sees("detoks; echo exit $?", "detoks>")
	term.sees("run `echo the$((6 * 7))`", "[d]rop?")
	term.sees("r", "task time\n\ndetoks>")

	term.tmux("send-keys", "-l", "run `touch cleared` and")
	term.sees("", "cleared` and")
	term.tmux("send-keys", "C-c")
	term.sees("", "^C\n\ndetoks>")
	assert.NotContains(t, term.sees("run `touch dropped`", "$ touch dropped"), "$ touch cleared")
	term.sees("", "[d]rop?\n")
	term.tmux("send-keys", "C-c")
	term.sees("", "nothing was run\n\ndetoks>")

	term.sees("explain it", "read-only")
	term.sees("r", "explained")
	term.tmux("send-keys", "C-d")
	term.sees("", "exit 0")
	assert.Contains(t, term.read("../prompt.t1"), "the42", "a request continues the last that ran")
	assert.NoFileExists(t, term.dir+"/cleared")
	assert.NoFileExists(t, term.dir+"/dropped")
}
