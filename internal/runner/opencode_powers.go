package runner

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/taskgraph"
)

// openCodeRule is one line of a list in which the last that matches decides. tool and pattern may have wildcards.
type openCodeRule struct{ tool, pattern, action string }

// openCodeRules is such a list. In a file it is an object, whose order counts.
type openCodeRules []openCodeRule

// UnmarshalJSON implements json.Unmarshaler.
func (r *openCodeRules) UnmarshalJSON(data []byte) error {
	value, err := hujson.Parse(data)
	eachMember(value, func(tool string, patterns hujson.Value) {
		eachMember(patterns, func(pattern string, action hujson.Value) {
			text, _ := action.Value.(hujson.Literal)
			*r = append(*r, openCodeRule{tool, pattern, text.String()})
		})
	})
	return err
}

// eachMember takes a string to stand for {"*": string}.
func eachMember(value hujson.Value, visit func(string, hujson.Value)) {
	switch v := value.Value.(type) {
	case *hujson.Object:
		for _, member := range v.Members {
			visit(member.Name.Value.(hujson.Literal).String(), member.Value)
		}
	case hujson.Literal:
		if v.Kind() == '"' {
			visit("*", value)
		}
	}
}

// MarshalJSON implements json.Marshaler. A pattern that comes twice keeps its last place.
func (r openCodeRules) MarshalJSON() ([]byte, error) {
	var tools, members []string
	patterns := map[string][]string{}
	for n, rule := range r {
		if !slices.Contains(tools, rule.tool) {
			tools = append(tools, rule.tool)
		}
		if !slices.ContainsFunc(r[n+1:], func(later openCodeRule) bool { return later.tool == rule.tool && later.pattern == rule.pattern }) {
			patterns[rule.tool] = append(patterns[rule.tool], asJSON(rule.pattern)+":"+asJSON(rule.action))
		}
	}
	for _, tool := range tools {
		members = append(members, asJSON(tool)+":{"+strings.Join(patterns[tool], ",")+"}")
	}
	return []byte("{" + strings.Join(members, ",") + "}"), nil
}

// covers reports whether a pattern matches a text, or all that another pattern does.
func covers(pattern, text string) bool {
	expression := strings.NewReplacer(` \*$`, "( .*)?$", `\*`, ".*", `\?`, ".").Replace("(?s)^" + regexp.QuoteMeta(pattern) + "$")
	isMatch, _ := regexp.MatchString(expression, text)
	return isMatch
}

// within returns rules that allow only what both lists do.
func (r openCodeRules) within(theirs openCodeRules) openCodeRules {
	both := slices.Clone(r)
	for _, their := range theirs {
		for _, our := range r {
			// To ask before any use of a file tool is a habit of working, which a task's access has answered.
			isAnswered := their.action == "ask" && their.pattern == "*" && (our.tool == "edit" || their.tool == "*" && our.tool != "bash")
			switch {
			case our.tool == "*" || !covers(their.tool, our.tool) && !covers(our.tool, their.tool):
			case !covers(their.tool, our.tool) && their.action == "allow":
			case their.action != "allow" && !isAnswered:
				tool := our.tool
				if !covers(their.tool, tool) {
					tool = their.tool
				}
				both = append(both, openCodeRule{tool, their.pattern, "deny"})
			case covers(their.pattern, our.pattern):
				both = append(both, our)
			case covers(our.pattern, their.pattern):
				both = append(both, openCodeRule{our.tool, their.pattern, our.action})
			case our.action == "deny":
				both = append(both, our)
			}
		}
	}
	return both
}

// openCodeSettings is what one of OpenCode's files says of rules and servers.
type openCodeSettings struct {
	Permission openCodeRules
	Tools      map[string]bool
	Agent      struct {
		Build struct{ Permission openCodeRules }
	}
	MCP object
}

func (s openCodeSettings) rules() (rules openCodeRules) {
	for _, tool := range slices.Sorted(maps.Keys(s.Tools)) {
		if !s.Tools[tool] {
			rules = append(rules, openCodeRule{strings.NewReplacer("write", "edit", "patch", "edit").Replace(tool), "*", "deny"})
		}
	}
	return slices.Concat(rules, s.Permission, s.Agent.Build.Permission)
}

// readOpenCodeSettings returns each file that may restrict a task, and the MCP servers of those that are loaded.
func readOpenCodeSettings(p *Program, a *executor.Attempt) (all []openCodeSettings, servers []string, err error) {
	read := func(name string, data []byte, isLoaded bool) {
		var settings openCodeSettings
		err = cmp.Or(err, decodeSettings(name, data, &settings))
		all = append(all, settings)
		if isLoaded {
			servers = slices.AppendSeq(servers, maps.Keys(settings.MCP))
		}
	}
	readFiles := func(isLoaded bool, files ...string) {
		for _, file := range files {
			data, readErr := readAgentsFile(file)
			err = cmp.Or(err, readErr)
			read(file, data, isLoaded)
		}
	}
	global := filepath.Join(agentHome("XDG_CONFIG_HOME", ".config"), "opencode")
	readFiles(true, filepath.Join(global, "config.json"), os.Getenv("OPENCODE_CONFIG"))
	for _, dir := range []string{global, agentHome("", ".opencode"), os.Getenv("OPENCODE_CONFIG_DIR"), "/etc/opencode", "/Library/Application Support/opencode"} {
		if dir != "" {
			readFiles(true, filepath.Join(dir, "opencode.json"), filepath.Join(dir, "opencode.jsonc"))
		}
	}
	for _, dir := range projectFolders(a) {
		for _, name := range []string{"opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"} {
			readFiles(p.ProjectSettings, filepath.Join(dir, name))
		}
	}
	read("OPENCODE_CONFIG_CONTENT", []byte(os.Getenv("OPENCODE_CONFIG_CONTENT")), true)
	read("OPENCODE_PERMISSION", []byte(`{"permission":`+cmp.Or(os.Getenv("OPENCODE_PERMISSION"), "{}")+"}"), true)
	slices.Sort(servers)
	return all, servers, err
}

func openCodeAccess(p *Program, a *executor.Attempt, servers []string) (rules openCodeRules) {
	add := func(tool, action string, patterns ...string) {
		for _, pattern := range patterns {
			rules = append(rules, openCodeRule{tool, pattern, action})
		}
	}
	// Every task has the same tools, so that a conversation stays cached. One pattern that is allowed leaves a tool in the list.
	allowIf := func(isAllowed bool, tool, harmless string) {
		if isAllowed {
			add(tool, "allow", "*")
		} else {
			add(tool, "deny", "*")
			add(tool, "allow", harmless)
		}
	}
	add("*", "deny", "*")
	for _, tool := range []string{"read", "grep", "glob", "skill"} {
		add(tool, "allow", "*")
	}
	// By itself OpenCode asks before it reads these.
	add("read", "deny", "*.env", "*.env.*")
	add("read", "allow", "*.env.example")
	add("external_directory", "allow", logsFolder(a)+"/*")
	allowIf(a.Task.Access >= taskgraph.EditAccess, "edit", "/dev/null")
	allowIf(p.freeShell(a), "bash", "true")
	for _, g := range p.grants(a) {
		add("bash", "allow", g.patterns()...)
	}
	for _, server := range servers {
		allowIf(mayCallServers(a), server+"_*", "none")
	}
	return rules
}

// empowerOpenCode gives a task its access as an agent of its own, whose rules follow all others.
// Rules at the top of the settings would be merged with the user's key by key, in the user's order.
func empowerOpenCode(p *Program, a *executor.Attempt, l *launch) error {
	files, servers, err := readOpenCodeSettings(p, a)
	if err != nil {
		return err
	}
	rules := openCodeAccess(p, a, servers)
	for _, file := range files {
		rules = rules.within(file.rules())
	}
	content, agents := map[string]json.RawMessage{}, map[string]json.RawMessage{}
	err = decodeSettings("OPENCODE_CONFIG_CONTENT", []byte(os.Getenv("OPENCODE_CONFIG_CONTENT")), &content)
	err = cmp.Or(err, decodeSettings("OPENCODE_CONFIG_CONTENT", content["agent"], &agents))
	// No file can add rules to an agent whose name it cannot know.
	name := filepath.Base(l.scratch)
	agents[name] = json.RawMessage(asJSON(object{"mode": "primary", "permission": rules}))
	content["agent"] = json.RawMessage(asJSON(agents))
	// Its snapshots are for its own undo. Tasks at one path would share them, and crash on each other's lock.
	content["snapshot"] = json.RawMessage("false")
	l.add("--agent", name)
	l.env = append(l.env, "OPENCODE_CONFIG_CONTENT="+asJSON(content))
	if !p.ProjectSettings {
		l.env = append(l.env, "OPENCODE_DISABLE_PROJECT_CONFIG=1")
		l.pointAtInstructions(a, "AGENTS.md")
	}
	return err
}
