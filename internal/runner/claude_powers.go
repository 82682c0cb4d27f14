package runner

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/lazy"
	"github.com/detoks/detoks/taskgraph"
)

// claudeSettings is what one of Claude Code's files says of permissions and servers.
type claudeSettings struct {
	Permissions struct{ Allow, Ask, Deny, AdditionalDirectories []string }
	Sandbox     struct {
		ExcludedCommands []string
		Filesystem       struct{ AllowWrite []string }
	}
	EnableAllProjectMcpServers bool
	EnabledMcpjsonServers      []string
	McpServers                 object
	HasTrustDialogAccepted     bool
}

// claudeSetup is what the user and the project have told Claude Code.
type claudeSetup struct {
	isTrusted bool
	// loaded are the files that take effect. record is what Claude Code keeps of this project, by its path.
	loaded []claudeSettings
	record claudeSettings
	// deny and ask also come from the files that are not loaded.
	deny, ask []string
}

func readClaudeSetup(p *Program, a *executor.Attempt) (claudeSetup, error) {
	setup := claudeSetup{isTrusted: p.ProjectSettings}
	var records struct{ Projects map[string]claudeSettings }
	// Claude Code rewrites this file as it runs. If it cannot be read, nothing is trusted.
	_ = readSettings(filepath.Join(agentHome("CLAUDE_CONFIG_DIR", ""), ".claude.json"), &records)
	setup.record = records.Projects[a.Origin]
	home := agentHome("CLAUDE_CONFIG_DIR", ".claude")
	files := [][2]string{{home, "settings.json"}}
	for _, dir := range projectFolders(a) {
		setup.isTrusted = setup.isTrusted || records.Projects[dir].HasTrustDialogAccepted
		files = append(files, [2]string{dir, ".claude/settings.json"}, [2]string{dir, ".claude/settings.local.json"})
	}
	for n, file := range files {
		var settings claudeSettings
		err := readSettings(filepath.Join(file[0], file[1]), &settings)
		if err != nil {
			return setup, err
		}
		setup.deny = append(setup.deny, anchorClaudeRules(a, file[0], settings.Permissions.Deny)...)
		setup.ask = append(setup.ask, anchorClaudeRules(a, file[0], settings.Permissions.Ask)...)
		if n == 0 || setup.isTrusted {
			setup.loaded = append(setup.loaded, settings)
		}
	}
	return setup, nil
}

var claudePathRule = lazy.Regexp(`^(Read|Edit|Write)\((.+)\)$`)

// anchorClaudeRules makes absolute each path that starts from its file's own folder, and has rules for the project cover its copy too.
func anchorClaudeRules(a *executor.Attempt, dir string, rules []string) (anchored []string) {
	for _, rule := range rules {
		match := claudePathRule.FindStringSubmatch(rule)
		if match == nil || !strings.HasPrefix(match[2], "/") && !strings.HasPrefix(match[2], "~/") {
			anchored = append(anchored, rule)
			continue
		}
		path := claudePath(dir, match[2])
		anchored = append(anchored, fmt.Sprintf("%s(/%s)", match[1], path))
		if inside, isInside := strings.CutPrefix(path, a.Origin+"/"); isInside && a.Root != a.Origin {
			anchored = append(anchored, fmt.Sprintf("%s(/%s/%s)", match[1], a.Root, inside))
		}
	}
	return anchored
}

// claudePath resolves the three ways in which a rule's path may begin: //, ~/, and / for dir.
func claudePath(dir, path string) string {
	home, _ := os.UserHomeDir()
	switch {
	case strings.HasPrefix(path, "//"):
		return path[1:]
	case strings.HasPrefix(path, "~/"):
		return home + path[1:]
	case strings.HasPrefix(path, "/"):
		return dir + path
	}
	return path
}

// openings lists the folders outside the task's own that these settings would let it write.
func (c claudeSetup) openings(a *executor.Attempt) (folders []string) {
	for _, settings := range c.loaded {
		paths := slices.Concat(settings.Permissions.AdditionalDirectories, settings.Sandbox.Filesystem.AllowWrite)
		for _, rule := range settings.Permissions.Allow {
			match := claudePathRule.FindStringSubmatch(rule)
			if match != nil && match[1] != "Read" && (strings.HasPrefix(match[2], "//") || !strings.HasPrefix(match[2], "/")) {
				paths = append(paths, match[2])
			}
		}
		for _, path := range paths {
			path, _, _ = strings.Cut(claudePath("", path), "*")
			if !filepath.IsAbs(path) {
				path = filepath.Join(a.Dir, path)
			}
			if !isWithin(path, a.Root) {
				folders = append(folders, filepath.Clean(path))
			}
		}
	}
	return folders
}

// closings returns the rules that shut those folders again. One that holds the task's own cannot be shut, which is an error.
func (c claudeSetup) closings(a *executor.Attempt) (deny []string, err error) {
	writable := append(sandboxWrites(a), os.TempDir())
	for _, dir := range c.openings(a) {
		switch {
		case slices.ContainsFunc(writable, func(own string) bool { return isWithin(dir, own) }):
		case isWithin(a.Root, dir):
			err = fmt.Errorf("your Claude Code settings let its sandbox write all of %s", dir)
		case !slices.ContainsFunc(writable, func(own string) bool { return isWithin(own, dir) }):
			deny = append(deny, "Edit(/"+dir+")", "Edit(/"+dir+"/**)")
		}
	}
	return deny, err
}

// claudePlaceholders has each folder after what is in it.
var claudePlaceholders = strings.Fields(`.bash_profile .bashrc .gitconfig .gitmodules .idea .mcp.json .profile .ripgreprc .vscode .zprofile .zshrc
	.claude/.cc-writes .claude/agents .claude/commands .claude/hooks .claude/skills .claude/settings.json .claude/settings.local.json .claude`)

// empowerClaudeToRead gives a shared reading the sandbox of the tasks that fork it, so that they are not each told of it. It may still only read.
func empowerClaudeToRead(ctx context.Context, p *Program, a *executor.Attempt, l *launch) error {
	fork := *a
	fork.Task = new(*a.Task)
	fork.Task.Access = a.Context.ReadFor
	l.isSandboxed = p.runsCommands(&fork) && p.trySandbox(ctx, a) == nil
	if !l.isSandboxed {
		return empowerClaude(ctx, p, a, l)
	}
	defer func() { l.isSandboxed = false }()
	return empowerClaude(ctx, p, &fork, l)
}

// empowerClaude gives a task its access, under the user's and the project's deny and ask rules.
func empowerClaude(ctx context.Context, p *Program, a *executor.Attempt, l *launch) error {
	setup, err := readClaudeSetup(p, a)
	if err != nil {
		return err
	}
	closings, tooWide := setup.closings(a)
	if l.isSandboxed && tooWide != nil {
		l.withoutSandbox(a, tooWide)
	}
	confinement := object{"autoAllowBashIfSandboxed": false}
	if l.isSandboxed {
		maps.Copy(confinement, object{
			"enabled": true, "failIfUnavailable": true, "allowUnsandboxedCommands": false,
			"filesystem": object{"allowWrite": append([]string{}, sandboxWrites(a)...), "disabled": false},
		})
		l.removePlaceholders(a, claudePlaceholders...)
	}
	if a.Task.Access == taskgraph.ShellAccess {
		// This matters only if the user's own settings turn the sandbox on.
		confinement["filesystem"] = object{"allowWrite": append([]string{}, p.gitFolders(ctx, a)...)}
	}
	if l.isSandboxed && a.Copy != nil {
		// Claude Code describes its sandbox, in 10 KB, whenever that has changed. One more folder pushes
		// a path that differs in every process off the end of the description.
		l.add("--add-dir", filepath.Join(a.Root, ".git"))
	}
	allow, deny := claudeRules(p, a, l, setup)
	if !p.freeShell(a) {
		deny = append(deny, closings...)
	}
	settings := object{"sandbox": confinement}
	// Only as managed rules do these replace the allow rules of every file. An organization's own managed settings take their place,
	// so they are given as plain settings too.
	settings["permissions"] = object{"allow": allow, "deny": deny, "ask": append([]string{}, setup.ask...)}
	managed := object{"allowManagedPermissionRulesOnly": true, "permissions": settings["permissions"]}
	if l.isSandboxed {
		managed["sandbox"] = object{"network": object{"allowManagedDomainsOnly": true}}
	}
	mode := "acceptEdits"
	isReading := a.Context.ReadFor != 0
	if a.Task.Access < taskgraph.EditAccess || isReading {
		mode = "default"
	}
	if isReading {
		managed["permissions"] = object{"allow": allow, "deny": append(slices.Clone(deny), "Bash(**)"), "ask": append([]string{}, setup.ask...)}
	}
	// With somebody to ask, it offers its question tool. Its input is closed by then, so whatever else it asks is refused.
	l.add("--permission-mode", mode, "--permission-prompt-tool", "stdio", "--tools", "Read,Grep,Glob,Edit,Write,NotebookEdit,Bash,Skill,AskUserQuestion")
	if setup.isTrusted {
		err = setup.addServers(p, a, l, settings)
	} else {
		// Otherwise even a read-only task runs the repository's hooks and MCP servers.
		l.add("--setting-sources", "user", "--strict-mcp-config")
		l.pointAtInstructions(a, "CLAUDE.md", "AGENTS.md")
	}
	l.add("--settings", asJSON(settings), "--managed-settings", asJSON(managed))
	return err
}

func claudeRules(p *Program, a *executor.Attempt, l *launch, setup claudeSetup) (allow, deny []string) {
	allow, deny = []string{"Read(/" + logsFolder(a) + "/**)", "Skill"}, append([]string{}, setup.deny...)
	// Every task has the same tools, so that a conversation stays cached. A rule with a pattern denies a tool and leaves it in the list.
	// In a sandbox this one would make every file read-only. There a checker's edits are refused for want of an allow rule.
	if a.Task.Access < taskgraph.EditAccess && !l.isSandboxed {
		deny = append(deny, "Edit(//**)")
	}
	switch grants := p.grants(a); {
	case p.freeShell(a) || l.isSandboxed:
		allow = append(allow, "Bash")
	case len(grants) == 0 && a.Task.Access == taskgraph.ReadAccess:
		deny = append(deny, "Bash(**)")
	default:
		for _, g := range grants {
			for _, pattern := range g.patterns() {
				allow = append(allow, "Bash("+pattern+")")
			}
		}
	}
	for _, settings := range setup.loaded {
		for _, rule := range settings.Permissions.Allow {
			if strings.HasPrefix(rule, "mcp__") && mayCallServers(a) {
				allow = append(allow, rule)
			}
		}
		// These would run outside the sandbox.
		for _, command := range settings.Sandbox.ExcludedCommands {
			if l.isSandboxed {
				deny = append(deny, "Bash("+command+")", "Bash("+strings.TrimRight(command, " :*")+" *)")
			}
		}
	}
	return allow, deny
}

// addServers keeps to the MCP servers that the user has in this project. Unattended, Claude Code would start all that the project lists.
func (c claudeSetup) addServers(p *Program, a *executor.Attempt, l *launch, settings object) error {
	listed := object{}
	for _, dir := range projectFolders(a) {
		var file claudeSettings
		// The copy's list is the one that it reads.
		err := readSettings(filepath.Join(a.Files(), strings.TrimPrefix(dir, a.Origin), ".mcp.json"), &file)
		if err != nil {
			return err
		}
		maps.Copy(listed, file.McpServers)
	}
	unapproved := []string{}
	for _, name := range slices.Sorted(maps.Keys(listed)) {
		approves := func(s claudeSettings) bool {
			return s.EnableAllProjectMcpServers || slices.Contains(s.EnabledMcpjsonServers, name)
		}
		if !p.ProjectSettings && !approves(c.record) && !slices.ContainsFunc(c.loaded, approves) {
			unapproved = append(unapproved, name)
		}
	}
	settings["disabledMcpjsonServers"] = unapproved
	if len(c.record.McpServers) == 0 {
		return nil
	}
	// These are kept under the project's path, which a clone does not have. They may hold keys, so they go in a file.
	file := filepath.Join(l.scratch, "servers.json")
	l.add("--mcp-config", file)
	return os.WriteFile(file, []byte(asJSON(object{"mcpServers": c.record.McpServers})), 0o600)
}
