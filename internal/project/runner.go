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
	Kind        string `yaml:"kind"`
	Model       string `yaml:"model"`
	MaxParallel int    `yaml:"max_parallel"`
	// Allow adds commands that editors and checkers may run, and Shell allows any without approval.
	Allow List `yaml:"allow"`
	Shell bool `yaml:"shell"`

	Command Argv `yaml:"command"`
	Args    List `yaml:"args"`
	// ProjectSettings lets the agent load the repository's own hooks and servers.
	ProjectSettings bool `yaml:"project_settings"`

	BaseURL         string `yaml:"base_url"`
	APIKeyEnv       string `yaml:"api_key_env"`
	Price           *Price `yaml:"price"`
	ContextWindow   int    `yaml:"context_window"`
	MaxOutputTokens int    `yaml:"max_output_tokens"`

	URL     string             `yaml:"url"`
	Headers map[string]string  `yaml:"headers"`
	Timeout taskgraph.Duration `yaml:"timeout"`
}

// Price is in dollars for a million tokens.
type Price struct {
	Input  float64 `yaml:"input"`
	Output float64 `yaml:"output"`
	Cached float64 `yaml:"cached"`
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
	host := hostOf(r.Endpoint())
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
			key.Value, hostOf(runner.Endpoint()))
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
	(*runners)[key.Value] = runner
}

// isScript recognises the second word of [python3, agent.py].
func isScript(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && slices.Contains([]string{".sh", ".py", ".js", ".mjs", ".rb"}, filepath.Ext(path))
}
