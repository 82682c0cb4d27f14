package runner

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/taskgraph"
)

// Of Gemini CLI's rules, the one with the highest priority decides. The tools that its settings list are allowed at 250,
// and those that they exclude or ask about are refused from 350.
const (
	geminiNoCommand = 260 + iota
	geminiGranted
	geminiUsers
	geminiNever = 999
)

const geminiShell = "run_shell_command"

// geminiSettings is what a settings file says of rules and trust.
type geminiSettings struct {
	PolicyPaths []string
	Tools       struct{ Core []string }
	Security    struct{ FolderTrust struct{ Enabled *bool } }
}

// empowerGemini gives a task its access, under the user's and the project's deny and ask rules.
func empowerGemini(p *Program, a *executor.Attempt, l *launch) error {
	usersHome := filepath.Join(agentHome("GEMINI_CLI_HOME", ""), ".gemini")
	var settings geminiSettings
	err := readSettings(filepath.Join(usersHome, "settings.json"), &settings)
	if err != nil {
		return err
	}
	if p.ProjectSettings || settings.trusts(usersHome, a) {
		l.env = append(l.env, "GEMINI_CLI_TRUST_WORKSPACE=true")
	}
	paths := append(settings.PolicyPaths, filepath.Join(usersHome, "policies"))
	for _, dir := range projectFolders(a) {
		paths = append(paths, filepath.Join(dir, ".gemini", "policies"))
	}
	theirs, err := readGeminiRules(paths, len(settings.PolicyPaths)+1)
	if err != nil {
		return err
	}
	policy, err := toml.Marshal(object{"rule": append(geminiRules(p, a, settings), theirs...)})
	file := filepath.Join(l.scratch, "policy.toml")
	// The last flag replaces the tools that the settings allow.
	l.add("--skip-trust", "--policy", file, "--approval-mode", "auto_edit", "--allowed-tools", "none")
	return cmp.Or(err, os.WriteFile(file, policy, 0o600))
}

// trusts looks up the user's own folder, since Gemini CLI would look up the copy's. The longest entry decides.
func (s geminiSettings) trusts(usersHome string, a *executor.Attempt) bool {
	if isChecked := s.Security.FolderTrust.Enabled; isChecked != nil && !*isChecked {
		return true
	}
	var levels map[string]string
	_ = readSettings(cmp.Or(os.Getenv("GEMINI_CLI_TRUSTED_FOLDERS_PATH"), filepath.Join(usersHome, "trustedFolders.json")), &levels) // then nothing is trusted
	nearest := ""
	for entry, level := range levels {
		dir := entry
		if level == "TRUST_PARENT" {
			dir = filepath.Dir(entry)
		}
		if isWithin(a.Origin+strings.TrimPrefix(a.Dir, a.Root), dir) && len(entry) > len(nearest) {
			nearest = entry
		}
	}
	return strings.HasPrefix(levels[nearest], "TRUST_")
}

func geminiRules(p *Program, a *executor.Attempt, settings geminiSettings) (rules []object) {
	add := func(decision string, priority int, key, pattern string, tools ...string) {
		for _, tool := range tools {
			rule := object{"toolName": tool, "decision": decision, "priority": priority}
			if key != "" {
				rule[key] = pattern
			}
			rules = append(rules, rule)
		}
	}
	// Leaving plan mode is approved unasked and then allows everything, so it must never be entered.
	add("deny", geminiNever, "", "", "enter_plan_mode", "exit_plan_mode")
	// Every task has the same tools, so that a conversation stays cached. A rule with a pattern denies a tool and leaves it in the list.
	if a.Task.Access < taskgraph.EditAccess {
		add("deny", geminiNever, "argsPattern", ".", "write_file", "replace", "web_fetch")
	}
	if !mayCallServers(a) {
		add("deny", geminiNever, "argsPattern", ".", "mcp_*")
	}
	add("allow", 0, "", "", "activate_skill")
	add("allow", geminiGranted, "commandRegex", `true"`, geminiShell)
	// A list of core tools denies all others, and may name the only commands.
	if core := settings.Tools.Core; core != nil && !slices.Contains(core, geminiShell) && !slices.Contains(core, "ShellTool") {
		add("deny", geminiNoCommand, "argsPattern", ".", geminiShell)
		return rules
	}
	if p.freeShell(a) {
		add("allow", geminiGranted, "", "", geminiShell)
		return rules
	}
	add("deny", geminiNoCommand, "argsPattern", ".", geminiShell)
	for _, g := range p.grants(a) {
		if g.withArguments {
			add("allow", geminiGranted, "commandPrefix", g.command, geminiShell)
		} else {
			// The pattern is matched against the arguments as JSON, where a quote ends the command.
			add("allow", geminiGranted, "commandRegex", regexp.QuoteMeta(g.command)+`"`, geminiShell)
		}
	}
	return rules
}

// readGeminiRules returns the deny and ask rules of some files or folders, above detoks's own grants.
// The first of the paths, as many as own, are the user's, and may also allow an MCP server's tools.
func readGeminiRules(paths []string, own int) (rules []object, err error) {
	home, _ := os.UserHomeDir()
	for n, path := range paths {
		if rest, isInHome := strings.CutPrefix(path, "~/"); isInHome {
			path = filepath.Join(home, rest)
		}
		files := filesIn(path, "*.toml")
		if filepath.Ext(path) == ".toml" {
			files = append(files, path)
		}
		for _, file := range files {
			var policy struct{ Rule []object }
			err := readSettings(file, &policy)
			if err != nil {
				return nil, err
			}
			for _, rule := range policy.Rule {
				tool := fmt.Sprint(rule["toolName"])
				isForServer := rule["mcpName"] != nil || strings.HasPrefix(tool, "mcp_")
				switch {
				case rule["decision"] != "allow":
					rule["priority"] = geminiUsers
				case isForServer && n < own:
					rule["priority"] = geminiGranted
				default:
					continue
				}
				rules = append(rules, rule)
			}
		}
	}
	return rules, nil
}
