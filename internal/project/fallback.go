package project

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/detoks/detoks/internal/runner"
	"github.com/detoks/detoks/taskgraph"
)

// Fallbacks returns the runners that take over from one, in order, and each once.
func (c Config) Fallbacks(name string) (names []string) {
	for next := c.Runners[name].Fallback; next != "" && !slices.Contains(names, next); next = c.Runners[next].Fallback {
		names = append(names, next)
	}
	return names
}

// checkFallbacks needs every file to have been read, since one may name a runner of another.
func (c Config) checkFallbacks() error {
	names := slices.Sorted(maps.Keys(c.Runners))
	known := slices.Concat(names, runner.BuiltIn())
	for _, name := range names {
		fallback, chain := c.Runners[name].Fallback, c.Fallbacks(name)
		at := c.origins["runners."+name+".fallback"]
		switch {
		case fallback == "":
		case !slices.Contains(known, fallback):
			return fmt.Errorf("%s: runner %q falls back on %q, and there is no such runner%s", at, name, fallback, taskgraph.Suggest(fallback, known))
		case slices.Contains(chain, name):
			return fmt.Errorf("%s: the fallbacks form a cycle: %s -> %s; remove one", at, name, strings.Join(chain, " -> "))
		}
	}
	return nil
}
