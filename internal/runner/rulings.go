package runner

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/shell"
)

// detoks itself runs a command that the user approves, so it has to know what the agent's own rules say of that command.

// ruler gives the ruling on one simple command.
type ruler func(ctx context.Context, p *Program, a *executor.Attempt, words []string) (executor.Ruling, error)

// ruleOn returns the strictest ruling on any part of a command. If the rules cannot be read, the user must be asked.
func (p *Program) ruleOn(ctx context.Context, a *executor.Attempt, command string) (strictest executor.Ruling) {
	calls := shell.Calls(command)
	if calls == nil {
		return executor.MustAsk
	}
	for _, words := range calls {
		ruling, err := p.dialect.rule(ctx, p, a, words)
		if err != nil {
			ruling = executor.MustAsk
		}
		strictest = max(strictest, ruling)
	}
	return strictest
}

func rulingOf(deny, ask []string, matches func(rule string) bool) executor.Ruling {
	switch {
	case slices.ContainsFunc(deny, matches):
		return executor.Forbidden
	case slices.ContainsFunc(ask, matches):
		return executor.MustAsk
	}
	return executor.NoRule
}

func ruleAsClaude(_ context.Context, p *Program, a *executor.Attempt, words []string) (executor.Ruling, error) {
	setup, err := readClaudeSetup(p, a)
	return rulingOf(setup.deny, setup.ask, func(rule string) bool {
		pattern, isForCommands := strings.CutPrefix(strings.TrimSuffix(rule, ")"), "Bash(")
		return rule == "Bash" || isForCommands && covers(strings.Replace(pattern, ":*", " *", 1), strings.Join(words, " "))
	}), err
}

// ruleAsCodex asks Codex, since its rules are programs.
func ruleAsCodex(ctx context.Context, p *Program, a *executor.Attempt, words []string) (executor.Ruling, error) {
	files := filesIn(agentHome("CODEX_HOME", ".codex"), "rules/*.rules")
	for _, dir := range projectFolders(a) {
		files = append(files, filesIn(dir, ".codex/rules/*.rules")...)
	}
	if files == nil {
		return executor.NoRule, nil
	}
	args := slices.Concat([]string(p.Command[1:]), []string{"execpolicy", "check"})
	for _, file := range files {
		args = append(args, "--rules", file)
	}
	check := exec.CommandContext(ctx, p.Command[0], slices.Concat(args, []string{"--"}, words)...)
	check.Env = p.inherited
	output, err := check.Output()
	var verdict struct{ Decision string }
	if err == nil {
		err = json.Unmarshal(output, &verdict)
	}
	return map[string]executor.Ruling{"forbidden": executor.Forbidden, "prompt": executor.MustAsk}[verdict.Decision], err
}

func ruleAsGemini(_ context.Context, _ *Program, a *executor.Attempt, words []string) (strictest executor.Ruling, err error) {
	command, paths := strings.Join(words, " "), []string{}
	for _, dir := range append(projectFolders(a), agentHome("GEMINI_CLI_HOME", "")) {
		var settings geminiSettings
		if err := readSettings(filepath.Join(dir, ".gemini", "settings.json"), &settings); err != nil {
			return strictest, err
		}
		strictest = max(strictest, rulingOf(settings.Tools.Exclude, settings.Tools.ConfirmationRequired, func(entry string) bool {
			tool, start, _ := strings.Cut(strings.TrimSuffix(entry, ")"), "(")
			return (tool == geminiShell || tool == "ShellTool") && strings.HasPrefix(command, start)
		}))
		paths = append(append(paths, settings.PolicyPaths...), filepath.Join(dir, ".gemini", "policies"))
	}
	policies, err := readGeminiPolicies(paths, 0)
	for _, rule := range slices.Concat(policies...) {
		if geminiRuleMatches(rule, command) {
			strictest = max(strictest, map[any]executor.Ruling{"deny": executor.Forbidden, "ask_user": executor.MustAsk}[fmt.Sprint(rule["decision"])])
		}
	}
	return strictest, err
}

// geminiRuleMatches matches patterns against the arguments as JSON, as Gemini CLI does.
func geminiRuleMatches(rule object, command string) bool {
	arguments := asJSON(object{"command": command})
	matchesPattern := func(pattern string) bool {
		isMatch, _ := regexp.MatchString(pattern, arguments)
		return isMatch
	}
	for key, matches := range map[string]func(string) bool{
		"toolName":      func(tool string) bool { return tool == geminiShell || tool == "*" },
		"mcpName":       func(string) bool { return false },
		"commandPrefix": func(start string) bool { return covers(start+" *", command) },
		"commandRegex":  func(pattern string) bool { return matchesPattern(`"command":"` + pattern) },
		"argsPattern":   matchesPattern,
	} {
		values, isList := rule[key].([]any)
		if !isList {
			values = []any{rule[key]}
		}
		if rule[key] != nil && !slices.ContainsFunc(values, func(value any) bool { return matches(fmt.Sprint(value)) }) {
			return false
		}
	}
	return true
}

func ruleAsOpenCode(_ context.Context, p *Program, a *executor.Attempt, words []string) (strictest executor.Ruling, err error) {
	files, _, err := readOpenCodeSettings(p, a)
	for _, file := range files {
		action := ""
		for _, rule := range file.rules() {
			if covers(rule.tool, "bash") && covers(rule.pattern, strings.Join(words, " ")) {
				action = rule.action
			}
		}
		strictest = max(strictest, map[string]executor.Ruling{"deny": executor.Forbidden, "ask": executor.MustAsk}[action])
	}
	return strictest, err
}
