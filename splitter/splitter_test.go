package splitter_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/unicode/norm"

	"github.com/detoks/detoks/splitter"
)

func texts(request string) []string {
	var all []string
	for _, clause := range splitter.Split(request) {
		all = append(all, clause.Text)
	}
	return all
}

var splits = map[string]string{
	"Fix the bug. Run the tests.":                        "Fix the bug | Run the tests",
	"Fix the bug, add a test and then commit":            "Fix the bug | add a test | commit",
	"1. Fix the bug\n2) Add a test\n- [ ] Ship it":       "Fix the bug | Add a test | Ship it",
	"Do this: 1) fix the bug, 2) add a test":             "fix the bug | add a test",
	"Fix the bug in\nthe parser and add a test":          "Fix the bug in\nthe parser | add a test",
	"pull latest reinstall the deps":                     "pull latest | reinstall the deps",
	"Bump it to v1.2.3. Restart the server":              "Bump it to v1.2.3 | Restart the server",
	"Read src/a.b/c.go and fix https://x.io/a,b?c=d.e":   "Read src/a.b/c.go | fix https://x.io/a,b?c=d.e",
	"Fix it:\n```\nrun this. Then that\n```\nAdd a test": "Fix it:\n```\nrun this. Then that\n``` | Add a test",
	"버그를 고치고 테스트를 돌려줘":                                   "버그를 고치고 | 테스트를 돌려줘",
	"원인 분석 후 캐시 설정 변경":                                   "원인 분석 후 | 캐시 설정 변경",
}

func TestSplits(t *testing.T) {
	for request, want := range splits {
		assert.Equal(t, want, strings.Join(texts(request), " | "))
	}
}

func TestStaysWhole(t *testing.T) {
	for _, request := range []string{
		`Set the title to "Save, then restart. Add more"`,
		"Set the title to ‘Don’t stop, and run it’",
		"Run `make a; make b && run the tests`",
		"Add a hook (format the code, then run the tests)",
		"Use a retry, e.g. three times",
		"find and replace all usages",
		"Move the build and test scripts",
		"Write a script that reads the file and prints it",
		"If tests fail, fix the config and redeploy",
		"Explain how it works and why it is slow",
		"파일을 업로드하고 URL을 돌려주는 함수 구현",
	} {
		assert.Equal(t, []string{request}, texts(request))
	}
}

func TestDecomposedHangulKeepsItsBytes(t *testing.T) {
	assert.Equal(t, []string{norm.NFD.String("버그를 고치고 나서"), norm.NFD.String("배포해줘")}, texts(norm.NFD.String("버그를 고치고 나서 배포해줘")))
}

func TestConnectives(t *testing.T) {
	clauses := splitter.Split("Deploy it, but first run the linter. Meanwhile, fix the docs, then commit")
	require.Len(t, clauses, 4)
	for i, want := range []splitter.Link{splitter.Unlinked, splitter.Earlier, splitter.Meanwhile, splitter.Then} {
		assert.Equal(t, want, clauses[i].Link, clauses[i].Text)
	}
	assert.Equal(t, "but first", clauses[1].Connective)
}

func FuzzSplit(f *testing.F) {
	for request := range splits {
		f.Add(request)
	}
	f.Add("파악좀 하고 어케 쪼갤지 배포는 값을 올린 다음에 해 API?")
	f.Fuzz(func(t *testing.T, request string) {
		end := 0
		for _, clause := range splitter.Split(request) {
			require.LessOrEqual(t, end, clause.Start, "clauses overlap")
			require.Equal(t, strings.TrimSpace(request[clause.Start:clause.End]), clause.Text)
			end = clause.End
		}
	})
}
