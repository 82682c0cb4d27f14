package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLayers(t *testing.T) {
	const module = "github.com/detoks/detoks/"
	for packages, forbidden := range map[string]string{
		"splitter classifier scorer shell compiler taskgraph state executor lazy": `/detoks/internal/`,
		"internal/cluster internal/app":                                           `/detoks/internal/(cli|view|mcpserver)`,
		"internal/view":                                                           `/detoks/internal/(app|cli|workspace|runner)`,
		"internal/runner internal/workspace":                                      `/detoks/internal/(app|project|plans)`,
		"cmd/detoks":                                                              `go\.temporal\.io`,
	} {
		for name := range strings.FieldsSeq(packages) {
			imports, err := exec.Command("go", "list", "-deps", module+name).Output()
			require.NoError(t, err)
			assert.NotRegexp(t, forbidden, string(imports), name)
		}
	}
}

// A header may name a value for its own use. Anything else that it does belongs on a line of its own.
func TestConditionsOnlyAsk(t *testing.T) {
	files := token.NewFileSet()
	check := func(header ast.Stmt) {
		assignment, isAssignment := header.(*ast.AssignStmt)
		onlyNames := isAssignment && assignment.Tok == token.DEFINE
		if header != nil && !onlyNames {
			t.Errorf("%s: the header has a side effect", files.Position(header.Pos()))
		}
	}
	require.NoError(t, filepath.WalkDir("../..", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == ".tools" {
			return fs.SkipDir // programs may be being installed there
		}
		if err != nil || filepath.Ext(path) != ".go" {
			return err
		}
		file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
		for node := range ast.Preorder(file) {
			switch statement := node.(type) {
			case *ast.IfStmt:
				check(statement.Init)
			case *ast.SwitchStmt:
				check(statement.Init)
			}
		}
		return err
	}))
}
