// Package project finds a project's root, its configuration and its own commands.
package project

import (
	"os"
	"path/filepath"
)

// Project is the folder that detoks was started in, and what surrounds it.
type Project struct {
	// Root is the nearest folder with a detoks.yaml or a .git, else Dir.
	Root, Dir string
	// Machine, on a cluster's worker, is the root of the folder that the worker was started in.
	Machine string
}

// Find returns the project around dir.
func Find(dir string) (Project, error) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return Project{}, err
	}
	for root := dir; ; root = filepath.Dir(root) {
		if has(root, ConfigName) || isRepositoryTop(root) {
			return Project{Root: root, Dir: dir}, nil
		}
		if root == filepath.Dir(root) {
			return Project{Root: dir, Dir: dir}, nil
		}
	}
}

func has(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}

// isRepositoryTop is false for an empty .git folder, which Codex's sandbox leaves in places such as /tmp.
func isRepositoryTop(dir string) bool {
	info, err := os.Stat(filepath.Join(dir, ".git"))
	return err == nil && (!info.IsDir() || has(dir, ".git/HEAD"))
}
