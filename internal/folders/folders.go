// Package folders is the one list of the folders that tools fill, as opposed to people.
package folders

import "strings"

// Kind is what a tool keeps in a folder.
type Kind uint8

// The kinds. The zero Kind is a name that says nothing.
const (
	Packages Kind = iota + 1
	Cache
	// Output is build output, if the folder stands beside a file that describes a build.
	Output
)

type entry struct {
	kind Kind
	// isCertain is set for a name that no project gives to its own source.
	isCertain bool
}

var known = func() map[string]entry {
	all := map[string]entry{}
	for e, names := range map[entry]string{
		{Packages, true}:  "node_modules .venv bower_components __pypackages__ site-packages .pixi",
		{Packages, false}: "venv vendor Pods .bundle .yarn",
		{Cache, true}:     "__pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis .tox .nox .parcel-cache .nyc_output .zig-cache",
		{Cache, false}:    ".cache .vite .vite-temp .gradle .next .nuxt .svelte-kit .turbo",
		{Output, false}:   "dist build _build .build out target obj coverage htmlcov",
	} {
		for name := range strings.FieldsSeq(names) {
			all[name] = e
		}
	}
	return all
}()

// KindIfIgnored says what a folder of this name holds, given that git ignores it.
func KindIfIgnored(name string) Kind { return known[name].kind }

// IsToolsOwn reports whether a folder of this name is a tool's, whether or not git ignores it.
func IsToolsOwn(name string) bool { return known[name].isCertain }

// IsInToolsOwn is IsToolsOwn for any part of a path.
func IsInToolsOwn(path string) bool {
	for name := range strings.SplitSeq(path, "/") {
		if IsToolsOwn(name) {
			return true
		}
	}
	return false
}

// IsInCache reports whether a path is, or is in, a folder that is named like a cache.
func IsInCache(path string) bool {
	for name := range strings.SplitSeq(path, "/") {
		if known[name].kind == Cache {
			return true
		}
	}
	return false
}
