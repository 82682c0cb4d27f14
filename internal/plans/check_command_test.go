package plans

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/detoks/detoks/compiler"
)

func TestFormatsJudgeACommandAlike(t *testing.T) {
	const same = "the same"
	for command, want := range map[string]string{
		"pnpm --filter @shop/web exec tsc --noEmit": same,
		`npm test -- -t "cart and total|tax"`:       same,
		"test -f web/a.go && echo OK":               same,
		"grep -q cart web/a.go 2>/dev/null":         same,
		`python3 -c "import cart"`:                  same,
		"./scripts/test.sh":                         same,
		"cd /Users/ann/code/shop && go vet ./...":   "go vet ./...",
		"cd /srv/a/b && go vet web/a.go":            "go vet web/a.go",

		"cd /Users/ann/code/shop/api && go vet ./...": "",
		"cd /Users/ann/web && npm test":               "",
		`cd "/data/shop" && npm test`:                 "",
		`go test -run "$(cat names)"`:                 "",
		"go test ./... > log":                         "",
		"python app.py":                               "",
		"npx eslint --fix .":                          "",
		"npm run db:migrate":                          "",
		"grep cart web/a.go":                          "",
		"echo OK":                                     "",
		`pytest "/data/a b.py"`:                       "",
	} {
		if want == same {
			want = command
		}
		gsd := &item{Item: compiler.Item{Details: "<verify><automated>" + command + "</automated></verify>"}}
		assert.Equal(t, want, checkOf(gsd, []string{"web/a.go"}), command)
		_, g := mustLoad(t, "## Task 1: Add it\n**Files:**\n- Create: ´web/a.go´\n\nRun: ´"+command+"´\nExpected: PASS\n")
		assert.Equal(t, want, g.Tasks[0].Check, command)
	}
}
