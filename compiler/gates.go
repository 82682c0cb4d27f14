package compiler

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/detoks/detoks/lazy"

	"github.com/detoks/detoks/shell"
	"github.com/detoks/detoks/splitter"
	"github.com/detoks/detoks/taskgraph"
)

// needsApproval reports whether a step leaves the machine or cannot be undone.
func (s *step) needsApproval() bool {
	switch {
	case s.run != "" || s.mayBePasted || IsRisky(s.check):
		return s.mayBePasted || IsRisky(cmp.Or(s.run, s.check))
	case s.Head.MayBeContent && s.Head.Sense == "run" && slices.ContainsFunc(s.Head.Object, isCode):
		return true // its agent would run it
	case s.reads() || s.is(taskgraph.Planning, taskgraph.Document):
		return false
	}
	return slices.ContainsFunc(s.Phrases, s.asksForRisk)
}

func isCode(w splitter.Word) bool { return w.Kind == splitter.Code }

func (s *step) asksForRisk(p *splitter.Phrase) bool {
	isRiskyLiteral := func(w splitter.Word) bool { return w.IsLiteral() && IsRisky(w.Text) }
	first := p.Words.At(0)
	switch {
	case p.Mood == splitter.Prohibition || p.IsNote():
		return false
	case first.Is("program", "file-program") && first.Text != "make" && IsRisky(p.Words.String()):
		return true
	case s.Type == taskgraph.Execute:
		return p.Words.Has("outward") || slices.ContainsFunc(p.Words, isRiskyLiteral)
	}
	// "If it passes, fix the notes and deploy" is typed by its first verb.
	shipsToo := s.condition != nil && p.Mood == splitter.Command && p.Verb.Has("ships") && p.Verb.Has("outward")
	return shipsToo || p == s.Head && p.Verb.Has("destroys") && p.Object.First(3).Has("stored-data")
}

var (
	outwardWord = lazy.Regexp(`(^|[^a-z])(deploy|redeploy|publish|unpublish|push|upload|destroy|drop|dropdb|truncate|prune|purge|wipe|flushall|flushdb|uninstall)($|[^a-z])`)
	// namesTest matches a test of some such thing, as in test_upload.py or test:push, but not deploy:test or push-latest.
	namesTest   = lazy.Regexp(`(?i)^(-[\w-]+=)?(tests?|specs?)[:_.][^:-]*$|[._](test|spec)\.\w+$`)
	forces      = lazy.Regexp(`^--force(=true|-[a-z-]+)?$|^--?(auto-approve|accept-data-loss|force-with-lease=.*)$`)
	resets      = lazy.Regexp(`^(\w+:)?(reset|flush)$`)
	sweeping    = lazy.Regexp(`^-\w*[rR]|^--recursive|[*$]`)
	destroysSQL = lazy.Regexp(`\b(drop\s+(table|database|schema|index|view|column)|truncate\s|delete\s+from)`)

	// riskyCalls lists, by program, the arguments that make it reach out or destroy. None means always.
	riskyCalls = map[string][]string{
		"ssh": nil, "scp": nil, "sftp": nil, "rsync": nil, "dd": nil, "shred": nil, "mkfs": nil, "sudo": nil, "reboot": nil, "shutdown": nil,
		"mail": nil, "sendmail": nil, "ansible-playbook": nil, "vercel": nil, "goreleaser": nil, "semantic-release": nil,
		"git":       {"clean", "--hard", "-D", "restore", "--force", "-f", "clear", "--", "filter-branch", "send-email"},
		"find":      {"-delete", "rm"},
		"xargs":     {"rm"},
		"curl":      {"-X", "--request", "-d", "--data", "--data-binary", "--data-raw", "--json", "-F", "--form", "-T", "-XPOST", "-XPUT", "-XDELETE", "-XPATCH"},
		"gh":        {"create", "merge", "delete", "close", "comment", "edit", "api", "run"},
		"kubectl":   {"apply", "delete", "create", "patch", "replace", "scale", "rollout", "drain", "set"},
		"helm":      {"install", "upgrade", "rollback", "delete"},
		"terraform": {"apply", "import", "force-unlock", "rm"}, "tofu": {"apply", "import", "force-unlock", "rm"}, "pulumi": {"up"},
		"docker": {"rm", "rmi", "--volumes"},
		"aws":    {"cp", "sync", "rm", "mv", "rb"}, "gcloud": {"create", "delete", "update"}, "az": {"create", "delete", "update"},
		"make": {"release"}, "just": {"release"}, "task": {"release"}, "npm": {"release"}, "yarn": {"release"}, "pnpm": {"release"},
	}
	wrappers = []string{"sh", "bash", "zsh", "env", "npx", "time", "nohup", "timeout", "exec", "eval", "command", "nice"}
)

// IsRisky reports whether a command leaves the machine or cannot be undone, and so needs approval.
func IsRisky(command string) bool {
	command = strings.TrimSpace(command)
	return destroysSQL.MatchString(strings.ToLower(command)) || slices.ContainsFunc(shell.Calls(command), isRiskyCall)
}

func isRiskyCall(words []string) bool {
	program := path.Base(words[0])
	if slices.Contains(wrappers, program) {
		// Any argument may begin the wrapped command, or be all of it.
		for i := 1; i < min(len(words), 8); i++ {
			if !slices.Contains(wrappers, path.Base(words[i])) && (isRiskyCall(words[i:]) || strings.Contains(words[i], " ") && IsRisky(words[i])) {
				return true
			}
		}
		return false
	}
	if arguments, listed := riskyCalls[program]; listed && (arguments == nil || slices.ContainsFunc(words[1:], func(word string) bool { return slices.Contains(arguments, word) })) {
		return true
	}
	has := func(word string) bool { return slices.Contains(words[1:], word) }
	if program == "git" && has("checkout") && has(".") || has("down") && has("-v") || program != "git" && slices.ContainsFunc(words[1:], resets.MatchString) {
		return true
	}
	if program == "rm" {
		return slices.ContainsFunc(words[1:], sweeping.MatchString)
	}
	if program == "npm" && has("audit") && has("-f") {
		return true
	}
	if program == "git" && slices.Contains(words, "stash") && !slices.Contains(words, "drop") || program == "echo" || program == "printf" || program == "grep" || program == "cat" || program == "touch" || program == "ls" {
		return false
	}
	if slices.ContainsFunc(words[1:], func(word string) bool { return forces.MatchString(word) && !strings.HasPrefix(word, "--force-colo") }) {
		return true
	}
	// A subcommand or script name says what it does; a path or a message does not.
	return outwardWord.MatchString(strings.ToLower(program)) || slices.ContainsFunc(words[1:], func(word string) bool {
		if ending := path.Ext(word); ending == ".sh" || ending == ".py" || ending == ".js" {
			word = path.Base(word)
		}
		return !strings.ContainsAny(word, "/ ") && (!namesTest.MatchString(word) || strings.Contains(word, "_and_")) && outwardWord.MatchString(strings.ToLower(word))
	})
}

// Gate sets approval on the tasks of someone else's graph wherever the compiler would have.
func Gate(g *taskgraph.Graph) {
	for i := range g.Tasks {
		t := &g.Tasks[i]
		t.Approval = t.Approval || IsRisky(t.Run) || IsRisky(t.Check) || t.NeedsAgent() && hasGatedPart(t.Text)
	}
}

func hasGatedPart(text string) bool {
	result, err := Request(text, nil)
	if err != nil {
		return errors.Is(err, ErrTooLong)
	}
	return slices.ContainsFunc(result.Graph.Tasks, func(part taskgraph.Task) bool { return part.Approval })
}
