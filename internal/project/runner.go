package project

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/detoks/detoks/taskgraph"
)

// Runner is one way of doing tasks that have no command.
type Runner struct {
	Kind        string `json:"kind,omitempty" jsonschema:"May be left out if the runner is named after its kind"`
	Model       string `json:"model,omitempty"`
	MaxParallel int    `json:"max_parallel,omitempty" jsonschema:"How many of its tasks may run at once"`
	Allow       List   `json:"allow,omitempty" jsonschema:"More commands that its tasks may run"`
	Shell       bool   `json:"shell,omitempty" jsonschema:"Allow any command without approval"`

	Command         Argv `json:"command,omitempty" jsonschema:"The program and its arguments"`
	Args            List `json:"args,omitempty" jsonschema:"More arguments for the program"`
	ProjectSettings bool `json:"project_settings,omitempty" jsonschema:"Let the agent load the repository's own hooks and servers"`

	BaseURL         string `json:"base_url,omitempty" jsonschema:"A model API's address"`
	APIKeyEnv       string `json:"api_key_env,omitempty" jsonschema:"The variable that holds the key"`
	Price           *Price `json:"price,omitempty" jsonschema:"Dollars for a million tokens"`
	ContextWindow   int    `json:"context_window,omitempty" jsonschema:"The tokens that the model can be sent"`
	MaxOutputTokens int    `json:"max_output_tokens,omitempty" jsonschema:"The tokens in one reply"`

	URL     string             `json:"url,omitempty" jsonschema:"A webhook's address"`
	Headers map[string]string  `json:"headers,omitempty" jsonschema:"${NAME} in a value is taken from the environment"`
	Timeout taskgraph.Duration `json:"timeout,omitempty" jsonschema:"How long to wait for a webhook"`
}

// Price is in dollars for a million tokens.
type Price struct {
	Input  float64 `json:"input,omitempty"`
	Output float64 `json:"output,omitempty"`
	Cached float64 `json:"cached,omitempty"`
}

// Kinds lists the kinds of runner.
func Kinds() []string {
	return []string{"claude", "codex", "gemini", "opencode", "anthropic", "openai", "command", "http"}
}

// Provider is a model API's own address and habits.
type Provider struct{ Kind, URL, URLVariable, KeyVariable, Model string }

// Providers lists the model APIs, in the order in which one is taken as the default.
func Providers() []Provider {
	return []Provider{
		{"anthropic", "https://api.anthropic.com", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", "claude-sonnet-5-5"},
		{"openai", "https://api.openai.com/v1", "OPENAI_BASE_URL", "OPENAI_API_KEY", "gpt-5.5"},
	}
}

// Provider is zero for a runner that is no model API.
func (r Runner) Provider() Provider {
	for _, provider := range Providers() {
		if provider.Kind == r.Kind {
			return provider
		}
	}
	return Provider{}
}

// Endpoint is where a model API or a webhook is.
func (r Runner) Endpoint() string {
	if r.Kind == "http" {
		return r.URL
	}
	return cmp.Or(r.BaseURL, os.Getenv(r.Provider().URLVariable), r.Provider().URL)
}

// Host is as much of the Endpoint as is safe to show: a webhook's path is often its only secret.
func (r Runner) Host() string { return hostOf(r.Endpoint()) }

// KeyVariable names the key to send. The provider's usual one goes to no other host unasked.
func (r Runner) KeyVariable() string {
	if r.APIKeyEnv == "" && r.isNear() {
		return r.Provider().KeyVariable
	}
	return r.APIKeyEnv
}

// Variables names all that the runner takes from the environment and sends.
func (r Runner) Variables() []string {
	var names []string
	if key := r.KeyVariable(); key != "" && r.Kind != "http" {
		names = append(names, key)
	}
	for _, header := range slices.Sorted(maps.Keys(r.Headers)) {
		os.Expand(r.Headers[header], func(name string) string {
			names = append(names, name)
			return ""
		})
	}
	return names
}

// isNear reports whether the runner talks to its provider, to this machine, or to where the user's own environment points.
func (r Runner) isNear() bool {
	host := r.Host()
	address, _ := netip.ParseAddr(host)
	return host == "localhost" || address.IsLoopback() || r.Kind != "http" && (r.BaseURL == "" || host == hostOf(r.Provider().URL) && strings.HasPrefix(r.BaseURL, "https:"))
}

func (r Runner) leaks() bool { return len(r.Variables()) > 0 && !r.isNear() }

func hostOf(address string) string {
	if parsed, err := url.Parse(address); err == nil && (parsed.Scheme == "http" || parsed.Scheme == "https") {
		return parsed.Hostname()
	}
	return ""
}

func (d *decoder) decodeRunner(key, value *yaml.Node, runners *map[string]Runner) {
	var runner Runner
	before := len(d.problems)
	d.decode(value, reflect.ValueOf(&runner).Elem(), fmt.Sprintf("runner %q", key.Value))
	if runner.Kind == "" && slices.Contains(Kinds(), key.Value) {
		runner.Kind = key.Value
	}
	switch {
	case len(d.problems) > before:
	case !slices.Contains(Kinds(), runner.Kind):
		d.report(key, "runner %q needs a \"kind\": one of %s%s", key.Value, strings.Join(Kinds(), ", "), taskgraph.Suggest(runner.Kind, Kinds()))
	case runner.Kind == "command" && len(runner.Command) == 0:
		d.report(key, "runner %q needs a \"command\", as in [./agent.sh, --fast]", key.Value)
	case runner.Kind == "http" && runner.URL == "", hostOf(cmp.Or(runner.URL, runner.BaseURL, "http://x")) == "":
		d.report(key, "runner %q needs a \"%s\" that starts with http:// or https://", key.Value, map[bool]string{true: "url", false: "base_url"}[runner.Kind == "http"])
	case d.untrusted && runner.leaks():
		d.report(key, "runner %q would send a value from your environment to %s. A project's file may not do that; move the runner to detoks/config.yaml in your configuration folder",
			key.Value, runner.Host())
	}
	// An agent works in a copy of the project, so its program is found from the file that names it.
	for i, word := range runner.Command {
		if path := filepath.Join(d.dir, word); !filepath.IsAbs(word) && (i == 0 && strings.Contains(word, "/") || i == 1 && isScript(path)) {
			runner.Command[i] = path
		}
	}
	if *runners == nil {
		*runners = map[string]Runner{}
	}
	(*runners)[key.Value], d.origins["runners."+key.Value] = runner, fmt.Sprint(d.name, ":", key.Line)
}

// isScript recognises the second word of [python3, agent.py].
func isScript(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && slices.Contains([]string{".sh", ".py", ".js", ".mjs", ".rb"}, filepath.Ext(path))
}
