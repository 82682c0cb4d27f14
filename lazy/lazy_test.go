package lazy

import (
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A mistake in an expression would otherwise show only when a user's input first reaches it.
func TestEveryConstantExpressionCompiles(t *testing.T) {
	positions, compiled := token.NewFileSet(), 0
	for _, files := range packagesIn(t, "..", positions) {
		// Imports are left unresolved, which is quick, and still gives the values of a package's own constants.
		info := &types.Info{Types: map[ast.Expr]types.TypeAndValue{}}
		_, _ = (&types.Config{Error: func(error) {}}).Check("", positions, files, info)
		for _, file := range files {
			for node := range ast.Preorder(file) {
				call, isCall := node.(*ast.CallExpr)
				if !isCall || types.ExprString(call.Fun) != "lazy.Regexp" {
					continue
				}
				argument, isChecked := info.Types[call.Args[0]]
				_, isLiteral := call.Args[0].(*ast.BasicLit)
				require.True(t, isChecked || !isLiteral, "%s was overlooked", positions.Position(call.Pos()))
				if argument.Value != nil {
					_, err := regexp.Compile(constant.StringVal(argument.Value))
					assert.NoError(t, err, positions.Position(call.Pos()))
					compiled++
				}
			}
		}
	}
	require.NotZero(t, compiled)
	t.Logf("compiled %d expressions", compiled)
}

// packagesIn parses the Go files of each folder under root.
func packagesIn(t *testing.T, root string, positions *token.FileSet) map[string][]*ast.File {
	packages := map[string][]*ast.File{}
	require.NoError(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != root && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(positions, path, nil, parser.SkipObjectResolution)
		packages[filepath.Dir(path)] = append(packages[filepath.Dir(path)], file)
		return err
	}))
	return packages
}
