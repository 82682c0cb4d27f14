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
	Tools       struct{ Core, Exclude, ConfirmationRequired []string }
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
	paths := append(slices.Clone(settings.PolicyPaths), filepath.Join(usersHome, "policies"))
	own := len(paths)
	var policies [][]object
	for _, dir := range projectFolders(a) {
		var projects geminiSettings
		err = cmp.Or(err, readSettings(filepath.Join(dir, ".gemini", "settings.json"), &projects))
		policies = append(policies, projects.refusals())
		paths = append(paths, filepath.Join(dir, ".gemini", "policies"))
	}
	theirs, readErr := readGeminiPolicies(paths, own)
	err = cmp.Or(err, readErr)
	// Each has its own file, since one rule that is not valid voids all the others in its file.
	for n, rules := range slices.Concat([][]object{geminiRules(p, a, settings)}, policies, theirs) {
		if len(rules) > 0 {
			text, encodeErr := toml.Marshal(object{"rule": rules})
			err = cmp.Or(err, encodeErr, os.WriteFile(filepath.Join(l.scratch, fmt.Sprint(n, ".toml")), text, 0o600))
		}
	}
	// The last flag replaces the tools that the settings allow.
	l.add("--skip-trust", "--policy", l.scratch, "--approval-mode", "auto_edit", "--allowed-tools", "none")
	return err
}

// refusals turns into rules the tools that a project's settings exclude or ask about, since those may not be loaded.
func (s geminiSettings) refusals() (rules []object) {
	for _, entry := range slices.Concat(s.Tools.Exclude, s.Tools.ConfirmationRequired) {
		tool, command, hasCommand := strings.Cut(strings.TrimSuffix(entry, ")"), "(")
		rule := object{"toolName": strings.Replace(tool, "ShellTool", geminiShell, 1), "decision": "deny", "priority": geminiUsers}
		if hasCommand && rule["toolName"] == geminiShell {
			rule["commandPrefix"] = command
		}
		rules = append(rules, rule)
	}
	return rules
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

// readGeminiPolicies returns the deny and ask rules of each file at some paths, above detoks's own grants.
// The first of the paths, as many as own, are the user's, and may also allow an MCP server's tools.
func readGeminiPolicies(paths []string, own int) (policies [][]object, err error) {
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
			var rules []object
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
			policies = append(policies, rules)
		}
	}
	return policies, nil
}
