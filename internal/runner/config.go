package runner

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/detoks/detoks/taskgraph"
)

// Config is one runner as the configuration describes it.
type Config struct {
	Kind        string   `json:"kind,omitempty" jsonschema:"May be left out if the runner is named after its kind"`
	Model       string   `json:"model,omitempty"`
	MaxParallel int      `json:"max_parallel,omitempty" jsonschema:"How many of its tasks may run at once"`
	Fallback    string   `json:"fallback,omitempty" jsonschema:"The runner that takes its tasks over when it hits a usage limit"`
	Allow       []string `json:"allow,omitempty" jsonschema:"More commands that its tasks may run"`
	Shell       bool     `json:"shell,omitempty" jsonschema:"Allow any command without approval"`

	Command         Argv     `json:"command,omitempty" jsonschema:"The program and its arguments"`
	Args            []string `json:"args,omitempty" jsonschema:"More arguments for the program"`
	ProjectSettings bool     `json:"project_settings,omitempty" jsonschema:"Let the agent load the repository's own hooks and servers"`

	BaseURL         string `json:"base_url,omitempty" jsonschema:"A model API's address"`
	Protocol        string `json:"protocol,omitempty" jsonschema:"For an openai runner: responses or chat"`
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
	Input      float64 `json:"input,omitempty"`
	Output     float64 `json:"output,omitempty"`
	Cached     float64 `json:"cached,omitempty"`
	CacheWrite float64 `json:"cache_write,omitempty"`
}

// Argv is a program and its arguments. A single value is split at spaces.
type Argv []string

// UnmarshalText implements encoding.TextUnmarshaler.
func (a *Argv) UnmarshalText(text []byte) error {
	if bytes.ContainsAny(text, `"'$|&;<>\`) {
		return errors.New(`a list, as in [sh, -c, "…"], since no shell reads it`)
	}
	*a = strings.Fields(string(text))
	return nil
}

func (r Config) provider() Provider { return KindOf(r.Kind).API }

// Endpoint is where a model API or a webhook is. It is empty for a program.
func (r Config) Endpoint() string {
	provider := r.provider()
	if provider.URL == "" {
		return r.URL
	}
	return cmp.Or(r.BaseURL, os.Getenv(provider.URLVariable), provider.URL)
}

// Host is as much of the Endpoint as is safe to show: a webhook's path is often its only secret.
func (r Config) Host() string { return HostOf(r.Endpoint()) }

// KeyVariable names the key to send. The provider's usual one goes to no other host unasked.
func (r Config) KeyVariable() string {
	if r.APIKeyEnv == "" && r.isNear() {
		return r.provider().KeyVariable
	}
	return r.APIKeyEnv
}

// Variables names all that the runner takes from the environment and sends.
func (r Config) Variables() []string {
	var names []string
	if key := r.KeyVariable(); key != "" && r.provider().URL != "" {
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
func (r Config) isNear() bool {
	host := r.Host()
	address, _ := netip.ParseAddr(host)
	if host == "localhost" || address.IsLoopback() {
		return true
	}
	isProviders := host == HostOf(r.provider().URL) && strings.HasPrefix(r.BaseURL, "https:")
	return r.URL == "" && (r.BaseURL == "" || isProviders)
}

// Leaks reports whether the runner would send a value from the environment to a stranger.
func (r Config) Leaks() bool { return len(r.Variables()) > 0 && !r.isNear() }

// Lacks names what the configuration is missing, or is empty.
func (r Config) Lacks() string {
	switch kind := KindOf(r.Kind); {
	case kind.Name == "":
		return fmt.Sprintf(`a "kind": one of %s%s`, strings.Join(Names(), ", "), taskgraph.Suggest(r.Kind, Names()))
	case r.BaseURL != "" && HostOf(r.BaseURL) == "":
		return `a "base_url" that starts with http:// or https://`
	case kind.lacks != nil:
		return kind.lacks(r)
	}
	return ""
}

// HostOf returns the host of an http or https address, or "".
func HostOf(address string) string {
	if parsed, err := url.Parse(address); err == nil && (parsed.Scheme == "http" || parsed.Scheme == "https") {
		return parsed.Hostname()
	}
	return ""
}

// FindFrom makes the runner's program absolute. An agent works in a copy of the project,
// so its program is found from the folder of the file that names it.
func (r Config) FindFrom(dir string) {
	for i, word := range r.Command {
		path := filepath.Join(dir, word)
		isProgram, isItsScript := i == 0 && strings.Contains(word, "/"), i == 1 && isScript(path)
		if !filepath.IsAbs(word) && (isProgram || isItsScript) {
			r.Command[i] = path
		}
	}
}

// isScript recognises the second word of [python3, agent.py].
func isScript(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && slices.Contains([]string{".sh", ".py", ".js", ".mjs", ".rb"}, filepath.Ext(path))
}
