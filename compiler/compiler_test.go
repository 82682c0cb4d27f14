package compiler

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/detoks/detoks/internal/corpus"
	"github.com/detoks/detoks/splitter"
	"github.com/detoks/detoks/taskgraph"
)

var splices = flag.Int("splices", 5000, "how many requests TestSplicedRequests makes")

var project = Commands{"test": "make test", "lint": "make lint", "build": "make build", "format": "make fmt", "install": "npm install"}

func graphOf(t require.TestingT, request string) *taskgraph.Graph {
	result, err := Request(request, project)
	require.NoError(t, err)
	require.Empty(t, taskgraph.DAGValidator{}.Validate(result.Graph), request)
	return result.Graph
}

// sketch writes each task as type, then <dependencies, ~repairs, [command] and ! for a gate.
func sketch(g *taskgraph.Graph) string {
	var tasks []string
	for _, task := range g.Tasks {
		text := string(task.Type)
		if len(task.DependsOn) > 0 {
			text += "<" + strings.ReplaceAll(strings.Join(task.DependsOn, ","), "t", "")
		}
		if len(task.Repairs) > 0 {
			text += "~" + strings.ReplaceAll(strings.Join(task.Repairs, ","), "t", "")
		}
		if task.Run != "" {
			text += "[" + task.Run + "]"
		}
		if task.Approval {
			text += "!"
		}
		tasks = append(tasks, text)
	}
	return strings.Join(tasks, " ")
}

func checkSketches(t *testing.T, table string) {
	for row := range strings.SplitSeq(strings.TrimSpace(table), "\n") {
		request, want, _ := strings.Cut(strings.NewReplacer("´", "`", `\n`, "\n").Replace(row), " => ")
		assert.Equal(t, want, sketch(graphOf(t, request)), request)
	}
}

func TestOrder(t *testing.T) {
	checkSketches(t, `
Create a new endpoint and test it => create validate<1
Find the module, inspect the flow, and patch the bug => explore analyze<1 modify<2
1. Find the module\n2. Inspect the flow\n3. Patch the bug => explore analyze<1 modify<2
- Find the module\n- Inspect the flow\n- Patch the bug => explore analyze<1 modify<2
Run tests after deploy => execute! validate<1[make test]
Restart the server => execute
How much code is unused? Use the answer to plan the cleanup. => analyze plan<1
Fix the deadlock. I owe the team a postmortem, so draft one. => modify document<1
Fix the reminder. I would also be grateful for a page describing what you changed. => modify document<1
Update the guide so it tells users to save their work, and only then reboot. => document
Document the workflow for the translators, who have never used git. => document
Run the backfill, having first added a checkpoint. => create execute<1
Update the guide so it tells users to save their work, and commit. => document execute<1
main 리베이스하고 테스트 돌려바 force push는 ㄴㄴ => execute validate<1[make test]
Publish the package, but only after you have bumped the version and run the tests. => modify validate<1[make test] execute<2!
A. Build the panel (needs B)\nB. Write the query => create create<1
Fix the login. A test for that would be good as well. => modify create<1
안녕하세요. 테스트 돌려주세요. 좋은 하루 되세요. => validate[make test]
- npm에 배포 (제일 마지막)\n- 툴팁 버그 수정 => modify execute<1!
Docstrings for geometry.py please. Also fix the Makefile. => document modify
Two things: a dark mode toggle in settings, and run the tests. => create validate<1[make test]
Two tracks, they don't overlap.\nA. Flaky tests\n  - find the slow specs\n  - skip them\nB. Onboarding\n  - read the guide\n  - rewrite it => explore modify<1 explore modify<3
명령어를 만들어 보자. 그 명령어가 목록에 뜨는지 확인하면 끝. => create validate<1
캐시 지우고 다시 띄워 봤는데 똑같아요. 원인을 분석해 주세요. => analyze
요금 엔진을 스테이징에 올려 주세요. 단, 올리기 전에 테스트가 통과하는지 봐 주셔야 해요. => validate execute<1!
- 버튼에 라벨 달기\n- 위 작업 끝나고 테스트 돌리기 => create validate<1[make test]
안 쓰는 키가 있는지 찾아줘. 없으면 설정에서 빼 주셔도 돼요. => explore modify<1
Set up the 로그인 화면 component and test it => create validate<1
Add the title Добро пожаловать and test it => create validate<1
find and replace all usages => modify
If tests fail, fix the config => modify
Do not deploy, just run tests => validate[make test]
Fix the typo in README.md and bump the version in package.json, then run the tests => modify modify validate<1,2[make test]
Run the linter and run the tests, then run the build => validate[make lint] validate[make test] execute<1,2[make build]
Deploy to staging, but run the tests first => validate[make test] execute<1!
Before you deploy, run the tests => validate[make test] execute<1!
Fix the header in a.css and fix the footer in a.css => modify modify<1
Fix the header. Separately, explain the retry logic. Then run the tests. => modify analyze validate<1,2[make test]
Add a cache. Meanwhile, add a health endpoint. Once both are done, commit. => create create execute<1,2
The keyboard covers the field => modify
We should cache this => modify
로그인 버그를 고치고 나서 테스트를 돌려줘 => modify validate<1[make test]
배포하기 전에 린트를 돌려줘 => validate[make lint] execute<1!
배포하지 말고 테스트만 돌려줘 => validate[make test]
로고를 교체하고 동시에 API 문서를 작성해줘 => modify document`)
}

func TestCommands(t *testing.T) {
	checkSketches(t, `
Run "npm test && npm run build" => validate[npm test && npm run build]
Please run ´cargo test -p core´ again => validate[cargo test -p core]
Run the tests and the linter => validate[make test] validate[make lint]
Run the linter, the tests and the build => validate[make lint] validate[make test] execute<1,2[make build]
Run ´make a´ and ´make b´ => execute[make a] execute<1[make b]
Install the dependencies, format the code and build the project => execute[npm install] modify<1[make fmt] execute<2[make build]
lint, test and build => validate[make lint] validate[make test] execute<1,2[make build]
Make sure the tests pass => validate[make test]
run make test => validate[make test]
make test => validate[make test]
Fix a.go. Once all that is done, run the linter and the tests => modify validate<1[make lint] validate<1[make test]
Run ´go test -race ./...´ and make sure it passes => validate[go test -race ./...]
Run the tests and deploy to production => validate[make test] execute<1!
run tests and push => validate[make test] execute<1!
run the build and deploy to staging => execute[make build] execute<1!
Fix the tests and deploy => modify execute<1!
Document the build and deploy steps => document
skip the tests, just build => execute[make build]
don't run the tests, just build => execute[make build]
run the tests, not the linter => validate[make test]
run lint and tests but not the build => validate[make lint] validate[make test]
run the tests but don't fix anything => validate[make test]
run the tests before I deploy => validate[make test]
run ´make lint´ then ´make test´ => validate[make lint] validate<1[make test]
lint && test && build => validate[make lint] validate<1[make test] execute<2[make build]
fix the bug, test, commit => modify validate<1[make test] execute<2
before you deploy run the tests => validate[make test] execute<1!
deploy, but build and test first => execute[make build] validate<1[make test] execute<2!
lint and build first, then deploy => validate[make lint] execute<1[make build] execute<2!
테스트 후 배포 => validate[make test] execute<1!
빌드 및 배포 => execute[make build] execute<1!
테스트는 안 돌려도 돼. 커밋해줘 => execute
Run this:\n´´´sh\nmake a\nmake b\n´´´ => execute[set -e\nmake a\nmake b]
Run the tests. If they pass, run the build. => validate[make test] execute<1[make build]
린트랑 테스트 돌려줘 => validate[make lint] validate[make test]
´npm ci´ 실행해줘 => execute[npm ci]`)
}

func TestATypedCommandKeepsItsDots(t *testing.T) {
	for command := range strings.SplitSeq("go test ./...|go test ./... -race|go vet ../...|go test .|bazel test //...|ruff check .|cmake ..|ls ../..|"+
		"git log main..|git diff main... --stat|git checkout -- .|git checkout -- b.go|pip install -e .|pip install -e .[dev]|cp -r src/. out", "|") {
		for _, frame := range []string{
			"Fix a.go then run %s and update the README", "Fix a.go, then run %s, then commit", "Fix a.go then run %s", "Run %s; update the README",
			"a.go 고치고 %s 돌린 다음 README 업데이트해줘", "a.go 고치고 %s를 실행하고 README 업데이트해줘",
		} {
			request := strings.Replace(frame, "%s", command, 1)
			g := graphOf(t, request)
			assert.True(t, anyHolds(textsOf(g), command), "%s: %q", request, textsOf(g))
		}
	}
	// Only the project's own command, as it is, runs with no agent.
	for request, want := range map[string]string{
		"Fix a.go then run go test ./... and update the README": "modify validate<1[go test ./...] document<2",
		"Fix a.go then run go test ./.... Update the README":    "modify validate<1[go test ./...] document<2",
		"Fix a.go then run go test .":                           "modify validate<1",
		"Fix a.go then go test ./... -race":                     "modify validate<1",
		"Fix a.go... then run the tests...":                     "modify validate<1[go test ./...]",
		"a.go 고치고 go test ./...를 실행하고 README 업데이트해줘":            "modify validate<1[go test ./...] document<2",
	} {
		result, err := Request(request, Commands{"test": "go test ./..."})
		require.NoError(t, err)
		assert.Equal(t, want, sketch(result.Graph), request)
	}
}

func TestProseNeverReachesAShell(t *testing.T) {
	for request := range strings.SplitSeq(strings.TrimSpace(`
Run the unit tests
add a script to lint and then build
write a Makefile target that will format and then build
should I run the tests and build?
maybe run ´make clean´
run the tests but not the slow tests
don't run the tests, just run ´make all´
빌드하고 배포하는 방법 알려줘
빌드하고 배포해도 돼?
Run the tests for the parser
Run the tests in packages/web
Run the tests and the fuzzer
In packages/web, run the tests
Run the tests. Only the fast ones.
Run the tests, but skip the slow ones
Run "the smoke tests"
Run ´TestLogin´
run rm -rf build
Don't run ´make clean´
Never run ´make clean´ or ´make dist´
Don't fix it and run ´make clean´
Do not:\n- run ´make clean´\n- run the tests
Explain what ´make clean´ does
Should I run ´make clean´?
I ran ´make clean´ and it broke
Add a step that runs ´make clean´
Add a CI job to build the image and run ´make clean´
Tell people to run ´make clean´ in the README
If the cache is stale, run ´make clean´
If the cache is stale run ´make clean´ and run the tests
Run ´make clean´ if the cache is stale
Run ´make clean´ unless it is Friday
Run ´make clean´ (only when the cache is stale)
Run ´make clean´. But only if the cache is stale.
When the cache is stale, run ´make clean´
If the cache is stale:\n- run ´make clean´
If the cache is stale:\nrun ´make clean´
Is the cache stale? If so, run ´make clean´. Otherwise run ´make all´.
Steps to reproduce:\n1. Run ´make clean´\n2. Run the tests\n\nFix the crash.
To reproduce, run ´make clean´. Fix the crash.
- [x] Run ´make clean´\n- [ ] Fix the crash
> run ´make clean´\n\nExplain this message.
´´´\nrun ´make clean´\n´´´\nExplain this.
The docs say: run ´make clean´. Is that right?
Update the README to say:\nrun ´make clean´
´make clean´ 실행하지 마
캐시가 오래됐으면 ´make clean´ 실행해줘
Führe bitte ´make clean´ aus und dann die Tests`), "\n") {
		request = strings.NewReplacer("´", "`", `\n`, "\n").Replace(request)
		for _, task := range graphOf(t, request).Tasks {
			assert.Empty(t, task.Run, request)
		}
	}
}

func TestRepairs(t *testing.T) {
	checkSketches(t, `
Run the linter, and in parallel run the tests. Fix whatever fails. => validate[make lint] validate[make test] modify<1,2~1,2
Run the tests and fix what fails => validate[make test] modify<1~1
Run the linter. If it complains, fix it => validate[make lint] modify<1~1
Run the tests, fix any failures, then run the build => validate[make test] modify<1~1 execute<2[make build]
Run the linter and the tests and fix whatever breaks => validate[make lint] validate[make test] modify<1,2~1,2
Run the tests and fix the failing ones => validate[make test] modify<1~1
Run the build and fix the errors => execute[make build] modify<1~1
run the tests and if they fail fix them => validate[make test] modify<1~1
Run the tests and fix the login bug => validate[make test] modify<1
run the tests. If they fail, fix them. Otherwise push. => validate[make test] modify<1~1 execute<2!
run the tests, if they fail fix them, else commit => validate[make test] modify<1~1 execute<2
run the tests. If they fail, stop. Otherwise push. => validate[make test] execute<1!
run the tests. If they pass, deploy. If not, fix them. => validate[make test] modify<1~1 execute<2!
Deploy it. If that fails, roll back. => execute!
테스트 돌려보고 실패하면 고쳐줘 => validate[make test] modify<1~1
린트 돌리고 에러 나는 거 고쳐줘 => validate[make lint] modify<1~1`)
}

func TestUntilItPasses(t *testing.T) {
	checkSketches(t, `
Run the tests and fix them until they pass => validate[make test] modify<1~1
Run the tests and keep fixing until they pass => validate[make test] modify<1~1
Run the linter and the tests and fix them until they pass => validate[make lint] validate[make test] modify<1,2~1,2
keep fixing until it is green => validate[make test] modify<1~1
Fix the lint errors until it's clean => validate[make lint] modify<1~1
iterate until ´cargo test´ passes => validate[cargo test] modify<1~1
Don't stop until the build is green => validate[make build] modify<1~1
Fix the login bug until the tests pass => modify validate<1[make test] modify<2~2
Add a flag and keep going until the tests pass, then deploy => create validate<1[make test] modify<2~2 execute<3!
Keep fixing until the tests pass. Don't touch the schema. => validate[make test] modify<1~1
Keep fixing until the tests pass, but don't modify the test files => validate[make test] modify<1~1
Add a flag. Keep going until ´make ci´ exits 0. => create validate<1[make ci] modify<2~2
Until the tests pass, keep fixing the code => validate[make test] modify<1~1
While the tests fail, fix them => validate[make test] modify<1~1
Fix lint errors until there are none left => validate[make lint] modify<1~1
Keep fixing until it compiles => validate[make build] modify<1~1
Keep fixing until the auth tests pass => validate modify<1~1
테스트 돌리고 통과할 때까지 계속 수정해줘 => validate[make test] modify<1~1
Add a retry loop that polls until the health check passes => create
Change the script to wait until the build is green => modify`)
	assert.Equal(t, taskgraph.UntilRounds, graphOf(t, "keep fixing until it is green").Tasks[1].RepairRounds())
	assert.Equal(t, 3, graphOf(t, "Fix the tests until they pass, at most 3 times").Tasks[1].RepairRounds())
	assert.Equal(t, "make test", graphOf(t, "Make the tests pass").Tasks[0].Check)
	assert.Equal(t, 1, graphOf(t, "Run the tests and fix what fails").Tasks[1].RepairRounds())
}

func TestChecksThatReadingCannotAnswer(t *testing.T) {
	for text, want := range map[string]bool{
		"Check that report.py runs": true, "Run the auth tests": true, "Make sure the suite passes again": true, "인증 테스트 돌려줘": true,
		"Check that the handler passes the context on": false, "Verify that the README lists every flag": false, "Run the new test and see it fail": false,
	} {
		g := &taskgraph.Graph{Tasks: []taskgraph.Task{{ID: "a", Type: taskgraph.Validate, Text: text}}}
		Complete(g, false)
		assert.Equal(t, want, g.Tasks[0].MustRun, text)
	}
}

func TestGates(t *testing.T) {
	for _, request := range []string{
		"Deploy to staging", "Publish the package", "Push the branch", "Drop the users table", "Open a PR", "운영에 배포해줘",
		"Run `rm -rf build`", "Run `git push`", "Run `npm publish`", "Run `./scripts/deploy.sh`", "Run `make test && git reset --hard`",
		"Run `sh -c 'rm -rf /tmp/x'`", "Run `psql -c 'DROP TABLE users'`", "Run `terraform apply`", "rm -rf the build folder",
		"Run `git checkout .`", "Run `docker compose down -v`", "Run `prisma migrate reset`",
		"Run `make push-latest`", "Run `make test-and-deploy`", "Run `npm run deploy:latest`", "Run `npm run deploy:test`", "Run `npm audit fix --force`", "Run `cdk x --auto-approve`",
	} {
		assert.True(t, graphOf(t, request).Tasks[0].Approval, request)
	}
	for _, request := range []string{
		"Fix the deploy script", "Explain how we publish", "Drop the unused import", "Add push notifications", "Commit it",
		"Run `go test ./deploy/...`", "Run `echo push`", "Run `git commit -m 'prepare to deploy'`", "Run `git stash push`", "Run `rm -f out.txt`",
		"Run `pytest tests/test_upload.py`", "Run `npm run test:publish`", "Run `jest upload.test.js --forceExit`", "Run `go test -run=TestPush`",
	} {
		assert.False(t, graphOf(t, request).Tasks[0].Approval, request)
	}
}

func TestNotes(t *testing.T) {
	g := graphOf(t, "Don't deploy. Run the tests.")
	assert.Equal(t, "validate[make test]", sketch(g))
	assert.Equal(t, []string{"Don't deploy."}, g.Notes)

	g = graphOf(t, "- [x] Add the table\n- [ ] Add an endpoint\n  - streams rows\n  - paginated")
	assert.Equal(t, []string{"- [x] Add the table"}, g.Notes)
	require.Len(t, g.Tasks, 1)
	assert.Equal(t, "Add an endpoint\n  - streams rows\n  - paginated", g.Tasks[0].Text)
}

func TestOtherLanguagesStayInOrder(t *testing.T) {
	for request, want := range map[string]string{
		"Corrige le bug de connexion, puis lance les tests.": "modify",
		"ログインのバグを直して、テストを実行してください。":                          "modify",
		"1. Исправь ошибку\n2. Обнови документацию":          "modify modify<1",
		"- Arregla el error de login\n- Actualiza la guía":   "modify modify<1",
	} {
		result, err := Request(request, project)
		require.NoError(t, err)
		assert.Equal(t, want, sketch(result.Graph))
		assert.Len(t, result.Notices, 1, request)
	}
}

func TestWidePhasesShareAJoin(t *testing.T) {
	var request strings.Builder
	for _, line := range []string{"- Fix a%d.go\n", "- Run `go test ./p%d`\n"} {
		for i := range 300 {
			fmt.Fprintf(&request, line, i)
		}
	}
	g, edges := graphOf(t, request.String()), 0
	for _, task := range g.Tasks {
		edges += len(task.DependsOn)
	}
	assert.Less(t, edges, 4*len(g.Tasks))
}

func TestEdits(t *testing.T) {
	for text, want := range map[string]bool{
		"Update the README": true, "Document the flag": true, "Summarize it in NOTES.md": true, "Add docstrings to the parser": true,
		"Summarize README.md": false, "Summarize the changes in src/app.go": false, "Draft a reply to the customer": false,
	} {
		g := &taskgraph.Graph{Tasks: []taskgraph.Task{{Type: taskgraph.Document, Text: text}}}
		Complete(g, false)
		assert.Equal(t, want, g.Tasks[0].Access == taskgraph.EditAccess, text)
	}
}

// listMarker matches the markers that are more than punctuation.
var listMarker = regexp.MustCompile(`(?im)(^|\s)(\(?([a-h]|[iv]{1,4}|[가나다라마바사]|[\d.]+)[.)/:]|\d+ [-–]|step ?\d+|\d+ ?단계|[ㅁㅇ] |\[x?\])`)

// requireNoWordLost allows only connectives and list markers to be dropped.
func requireNoWordLost(t *testing.T, g *taskgraph.Graph) {
	var kept []string
	for _, text := range slices.Concat(textsOf(g), g.Notes) {
		// A few texts are put together from pieces of the request.
		text = strings.TrimPrefix(strings.TrimPrefix(text, "Fix what fails: "), listerOpening)
		if before, after, isMarked := strings.Cut(text, taskgraph.ItemMark); isMarked {
			text = regexp.MustCompile(regexp.QuoteMeta(before) + `each( one)?` + regexp.QuoteMeta(after)).FindString(g.Request)
		}
		if strings.Contains(g.Request, text) {
			kept = append(kept, text)
		} else {
			kept = append(kept, regexp.MustCompile(`\. | and `).Split(text, -1)...)
		}
	}
	slices.SortStableFunc(kept, func(a, b string) int { return len(b) - len(a) })
	left := g.Request
	for _, text := range kept {
		left = strings.Replace(left, text, "\n", 1)
	}
	for between := range strings.Lines(listMarker.ReplaceAllString(left, " ")) {
		lost := splitter.Scan(between).Without("and", "but", "also", "first", "then", "finally", "meanwhile", "separately", "earlier")
		assert.Empty(t, lost.String(), "lost from %q", g.Request)
	}
}

func FuzzRequest(f *testing.F) {
	for _, c := range corpus.Training(f)[:200] {
		f.Add(c.Prompt)
	}
	f.Fuzz(checkSound)
}

func checkSound(t *testing.T, request string) {
	result, err := Request(request, project)
	if err != nil {
		return
	}
	require.Empty(t, taskgraph.DAGValidator{}.Validate(result.Graph), request)
	for _, task := range result.Graph.Tasks {
		require.Len(t, task.Why, len(task.DependsOn), "an edge has no reason")
	}
	again, _ := Request(request, project)
	require.Equal(t, result, again)
}

// Byte fuzzing rarely makes a sentence, so this splices real requests word by word.
func TestSplicedRequests(t *testing.T) {
	var requests [][]string
	for _, c := range slices.Concat(corpus.Training(t), corpus.Sets(t)) {
		requests = append(requests, regexp.MustCompile(`\pL+ ?|[^\pL] ?`).FindAllString(c.Prompt, -1))
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range *splices {
		var request string
		for range 1 + random.IntN(6) {
			words := requests[random.IntN(len(requests))]
			from := random.IntN(len(words))
			request += strings.Join(words[from:min(len(words), from+1+random.IntN(12))], "")
		}
		require.NotPanics(t, func() { checkSound(t, request) }, request)
	}
}

// The model must not overrule the page that defines the types.
func TestTypeDefinitionHoldsForWholeRequests(t *testing.T) {
	page, err := os.ReadFile("../docs/TYPE_DEFINITION.md")
	require.NoError(t, err)
	for _, section := range strings.Split(string(page), "\n## ")[1:] {
		for _, example := range regexp.MustCompile("(?m)^- `(.*)`$").FindAllStringSubmatch(section, -1) {
			result, err := Request(example[1], nil)
			require.NoError(t, err)
			assert.EqualValues(t, strings.Fields(section)[0], result.Graph.Tasks[0].Type, example[1])
		}
	}
}
