package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/lazy"
	"github.com/detoks/detoks/taskgraph"
)

// empowerCodex gives a task its access. Whatever an allow rule matches runs outside the sandbox, so none may be loaded.
func empowerCodex(ctx context.Context, p *Program, a *executor.Attempt, l *launch) error {
	usersHome := agentHome("CODEX_HOME", ".codex")
	var projectFiles []string
	for _, dir := range projectFolders(a) {
		projectFiles = append(projectFiles, filesIn(dir, ".codex/rules/*.rules")...)
		// The copy's rules are the ones that it would load.
		projectFiles = append(projectFiles, filesIn(filepath.Join(a.Files(), strings.TrimPrefix(dir, a.Origin)), ".codex/rules/*.rules")...)
	}
	users, usersErr := readCodexRules(filesIn(usersHome, "rules/*.rules"))
	projects, projectsErr := readCodexRules(projectFiles)
	isTrusted, trustErr := codexTrusts(usersHome, a)
	err := errors.Join(usersErr, projectsErr, trustErr)
	if err != nil {
		return err
	}
	isTrusted = isTrusted || p.ProjectSettings
	if isTrusted && projects.mayAllow() {
		isTrusted = false
		_, _ = fmt.Fprintln(a.Log, "> the project's .codex folder is not loaded, since its allow rules would leave the sandbox")
	}
	trustInCodex(a, l, isTrusted)
	confineCodex(ctx, p, a, l)

	all := slices.Concat(users, projects)
	switch {
	case !l.isUnsaved:
		return all.writeRestrictions(l.path("home/rules"))
	case !all.mayRestrict():
		l.add("--ignore-rules")
	case users.mayAllow() || !isTrusted && projects.mayRestrict():
		return errors.New(`with its login in the system's keyring, Codex cannot be given deny rules without the allow rules; ` +
			`set cli_auth_credentials_store = "file" in its config.toml`)
	}
	return nil
}

func codexTrusts(usersHome string, a *executor.Attempt) (bool, error) {
	var config struct {
		Projects map[string]struct {
			Level string `toml:"trust_level"`
		}
	}
	err := readSettings(filepath.Join(usersHome, "config.toml"), &config)
	for _, dir := range slices.Backward(projectFolders(a)) {
		if level := config.Projects[dir].Level; level != "" {
			return level == "trusted", err
		}
	}
	return false, err
}

// trustInCodex always says which it is. Left to itself, Codex trusts any project that it may write to, and saves that in the user's settings.
func trustInCodex(a *executor.Attempt, l *launch, isTrusted bool) {
	level := "trusted"
	if !isTrusted {
		level = "untrusted"
		l.pointAtInstructions(a, "AGENTS.md")
	}
	var entries []string
	for _, dir := range projectFolders(a) {
		entries = append(entries, fmt.Sprintf("%s={trust_level=%q}", asJSON(a.Root+strings.TrimPrefix(dir, a.Origin)), level))
	}
	l.add("-c", "projects={"+strings.Join(entries, ",")+"}")
}

// confineCodex names every part of the sandbox, so that no setting widens it.
func confineCodex(ctx context.Context, p *Program, a *executor.Attempt, l *launch) {
	if a.Task.Access == taskgraph.ReadAccess {
		l.add("-s", "read-only")
		return
	}
	writable := append([]string{}, sandboxWrites(a)...)
	if a.Task.Access == taskgraph.ShellAccess {
		writable = append(writable, p.gitFolders(ctx, a)...)
	}
	l.add("-s", "workspace-write", "-c", fmt.Sprint("sandbox_workspace_write.network_access=", p.freeShell(a)))
	l.add("-c", "sandbox_workspace_write.writable_roots="+asJSON(writable))
	l.removePlaceholders(a, codexPlaceholders...)
}

// codexPlaceholders stay behind while another Codex runs a command at the same path, as it does in every overlay.
var codexPlaceholders = []string{".agents", ".aws", ".codex", ".git"}

// codexRules holds the text of some rule files, which are Starlark programs.
type codexRules []string

var (
	codexRule        = lazy.Regexp(`\bprefix_rule\b`)
	codexRestriction = lazy.Regexp(`\bdecision\s*=\s*["'](forbidden|prompt)["']`)
	codexComment     = lazy.Regexp(`(?m)^\s*#.*$`)
)

func readCodexRules(files []string) (rules codexRules, err error) {
	for _, file := range files {
		data, err := readAgentsFile(file)
		if err != nil {
			return nil, err
		}
		rules = append(rules, codexComment.ReplaceAllString(string(data), ""))
	}
	return rules, nil
}

func (r codexRules) mayAllow() bool {
	return slices.ContainsFunc(r, func(text string) bool {
		return len(codexRule.FindAllString(text, -1)) > len(codexRestriction.FindAllString(text, -1))
	})
}

func (r codexRules) mayRestrict() bool {
	return slices.ContainsFunc(r, func(text string) bool { return strings.Contains(text, "forbidden") || strings.Contains(text, "prompt") })
}

// writeRestrictions has Codex itself drop the allow rules, however they are computed.
func (r codexRules) writeRestrictions(dir string) error {
	const filter = `def restricting_rule(pattern, decision = "allow", *more, **named):
    if decision != "allow":
        prefix_rule(pattern, decision, *more, **named)

`
	err := os.MkdirAll(dir, 0o700)
	for n, text := range r {
		file := filepath.Join(dir, fmt.Sprint(n, ".rules"))
		err = errors.Join(err, os.WriteFile(file, []byte(filter+codexRule.ReplaceAllString(text, "restricting_rule")), 0o600))
	}
	return err
}
