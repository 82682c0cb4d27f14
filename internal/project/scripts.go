package project

import (
	"fmt"
	"slices"
	"strings"

	"github.com/detoks/detoks/lazy"
)

var (
	plainTarget = lazy.Regexp(`^\w[\w:./-]*$`)
	// installs matches the targets that usually write outside the project.
	installs = lazy.Regexp(`^(pre|post|un)?install\b`)
)

// Scripts returns the command for each script and target that the project declares.
// It leaves out those that isGated reports, by their own command or by a script that they run.
func (p Project) Scripts(isGated func(command string) bool) (commands []string) {
	p.eachBuildFile(func(dir, _ string, found declared) {
		for _, target := range slices.Compact(slices.Sorted(slices.Values(found.targets))) {
			if plainTarget.MatchString(target) && !installs.MatchString(target) && !found.reachesGate(target, isGated, map[string]bool{}) {
				commands = append(commands, seenFrom(p.Dir, dir, found.prefix+" "+target))
			}
		}
	})
	return commands
}

func (d declared) reachesGate(target string, isGated func(string) bool, seen map[string]bool) bool {
	if seen[target] || !slices.Contains(d.targets, target) {
		return false
	}
	seen[target] = true
	body := ""
	if d.bodies[target] != nil {
		body = fmt.Sprint(d.bodies[target])
	}
	others := append(strings.FieldsFunc(body, func(r rune) bool { return strings.ContainsRune(" \t\n;&|\"'", r) }), "pre"+target, "post"+target)
	return isGated(d.prefix+" "+target) || isGated(body) ||
		slices.ContainsFunc(others, func(other string) bool { return d.reachesGate(other, isGated, seen) })
}
