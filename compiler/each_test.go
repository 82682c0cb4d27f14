package compiler

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/detoks/detoks/taskgraph"
)

// sketchItems writes each task as its <items>, then its [command] or text.
func sketchItems(t *testing.T, request string, given Each) string {
	result, err := RequestFor(strings.NewReplacer("´", "`", `\n`, "\n").Replace(request), project, given)
	require.NoError(t, err, request)
	require.Empty(t, taskgraph.DAGValidator{}.Validate(result.Graph), request)
	var tasks []string
	for _, task := range result.Graph.Tasks {
		text := task.Text
		switch {
		case task.Run != "":
			text = "[" + task.Run + "]"
		case strings.HasSuffix(task.ID, ".list"):
			text = "list"
		}
		if f := task.ForEach; f != nil {
			text = "<" + strings.Join(f.Items, " ") + f.Files + f.Lines + f.With + "> " + text
		}
		tasks = append(tasks, text)
	}
	return strings.Join(tasks, " | ")
}

func checkItems(t *testing.T, given Each, table string) {
	for row := range strings.SplitSeq(strings.TrimSpace(table), "\n") {
		request, want, _ := strings.Cut(row, " => ")
		if got := strings.ReplaceAll(sketchItems(t, request, given), "\n", `\n`); got != want {
			t.Errorf("%s\n got %s\nwant %s", request, got, want)
		}
	}
}

func TestSets(t *testing.T) {
	checkItems(t, Each{}, `
Migrate all 40 files in src/legacy to TypeScript => <src/legacy/**/*> Migrate {item} to TypeScript
add JSDoc to every src/**/*.js => <src/**/*.js> add JSDoc to {item}
add JSDoc to every ´src/*.{js,jsx}´ file, then run the tests => <src/*.{js,jsx}> add JSDoc to {item} | [make test]
Please add type hints to all the Python files under the app folder. => <app/**/*.py> Please add type hints to {item}
Write a README for each folder in packages/ => <packages/*/> Write a README for {item}
Translate every .md file in docs/ into Korean => <docs/**/*.md> Translate {item} into Korean
Review each file in src/handlers for SQL injection => <src/handlers/**/*> Review {item} for SQL injection
Convert each .js file in lib to ESM and test it, then commit => <lib/**/*.js> Convert {item} to ESM | <t1> test it | commit
for each package, add a doc.go => list | <t1.list> for {item}, add a doc.go
For each service, add a health check and write tests, then run the tests => list | <t1.list> For {item}, add a health check | <t1> write tests | [make test]
Write unit tests for every module in src/utils => list | <t1.list> Write unit tests for {item}
Migrate every file that imports moment to dayjs => list | <t1.list> Migrate every file that imports moment to dayjs
Convert all files in src/ to TypeScript. Skip the generated ones. => list | <t1.list> Convert {item} to TypeScript. Skip the generated ones.
Go through every file in lib/screens and add doc comments => <lib/screens/**/*> Go through {item} and add doc comments
Find every file that uses moment and migrate each one to dayjs => Find every file that uses moment | <t1> migrate {item} to dayjs
write tests for each of these files: a.go, b.go, c.go => <a.go b.go c.go> write tests for {item}
Convert these to TypeScript:\n- src/a.js\n- src/b.js => <src/a.js src/b.js> Convert {item} to TypeScript
Migrate these services to gRPC: auth, billing and search => <auth billing search> Migrate {item} to gRPC
다음 파일들을 TypeScript로 변환해줘: a.js, b.js, c.js => <a.js b.js c.js> {item}을 TypeScript로 변환해줘
Add pagination to the users, orders and invoices endpoints => <users orders invoices> Add pagination to the {item} endpoint
Every package needs a README => list | <t1.list> {item} needs a README
Give every package a README => list | <t1.list> Give {item} a README
fix issues #12, #15 and #19 => <#12 #15 #19> fix issue {item}
Resolve PROJ-1, PROJ-7, and PROJ-9, then run the tests => <PROJ-1 PROJ-7 PROJ-9> Resolve {item} | [make test]
For each service, add these files: a.md, b.md => list | <t1.list> For {item}, add these files: a.md, b.md
Add README.md, NOTES.md and TODO.md to each package => list | <t1.list> Add README.md, NOTES.md and TODO.md to {item}
Add tests for a.py, b.py and c.py => <a.py b.py c.py> Add tests for {item}
Add a Dockerfile to the auth, billing and search services => <auth billing search> Add a Dockerfile to the {item} service
For each of auth, billing and search, add a health check => <auth billing search> For {item}, add a health check
Translate README.md into French, German and Japanese => <French German Japanese> Translate README.md into {item}
Convert all files in src/ to TypeScript, except the generated ones => list | <t1.list> Convert {item} to TypeScript, except the generated ones
Add JSDoc to src/**/*.js, excluding vendor code, then run the tests => list | <t1.list> Add JSDoc to {item}, excluding vendor code | [make test]
Add JSDoc to every src/*.js, not the tests => list | <t1.list> Add JSDoc to {item}, not the tests
Convert every file in src/ with a default export to ESM => list | <t1.list> Convert every file in src/ with a default export to ESM
Convert all src/*.jsx to TypeScript, keep the names => <src/*.jsx> Convert {item} to TypeScript, keep the names
Write a README for each package in libs/* => <libs/*/> Write a README for {item}
Write a README for every terraform role => list | <t1.list> Write a README for {item}
Write a changelog for each of our SDKs (python, node, go) => <python node go> Write a changelog for SDK {item}
Write a test for each endpoint:\n- GET /a\n- PUT /a/:id\nthen run the tests => <GET /a PUT /a/:id> Write a test for endpoint {item} | [make test]
Write benchmarks for:\n* a.c\n* b.c => <a.c b.c> Write benchmarks for {item}
Harden a.php, b.php and c.php separately => <a.php b.php c.php> Harden {item}
For a.js, b.js and c.js each, add JSDoc => <a.js b.js c.js> For {item}, add JSDoc
For a.js, b.js and c.js each add JSDoc => <a.js b.js c.js> For {item} add JSDoc
Review a.go, b.go and c.go, one at a time => <a.go b.go c.go> Review {item}
a.py, b.py and c.py each need docstrings => <a.py b.py c.py> {item} need docstrings
Write tests for each of login, password reset and checkout => <login password reset checkout> Write tests for {item}
Write a README for every go package under pkg/ => list | <t1.list> Write a README for {item}
Write a man page for each of the following subcommands: init, sync, prune. Then link them from the README. => <init sync prune> Write a man page for subcommand {item} | link them from the README
Each chart should have a schema, write them and then update the docs => list | <t1.list> {item} should have a schema | <t1> write them | update the docs
다음 파일들 테스트 작성해줘: a.ts, b.ts => <a.ts b.ts> {item} 테스트 작성해줘
src/api/*.ts 각각 테스트 쓰고 마지막에 커밋해줘 => <src/api/*.ts> {item} 테스트 쓰고 | 커밋해줘
For each service:\n- add a README\n- add a health check\n- run the tests => list | <t1.list> For {item}:\n- add a README | <t1> add a health check | run the tests
Translate the guide into French, German and Brazilian Portuguese => <French German Brazilian Portuguese> Translate the guide into {item}
Write an example for each of pandas / polars / duckdb => <pandas polars duckdb> Write an example for {item}
Convert these to hooks:\n\nsrc/A.jsx\nsrc/B.jsx => <src/A.jsx src/B.jsx> Convert {item} to hooks
Review each page below\n1. /login\n2. /help => </login /help> Review each page below
Fix these bugs. They are unrelated.\n- #1\n- #2 => <#1 #2> Fix bug {item}. They are unrelated.
For each of auth, billing and search write a runbook, then link them from docs/index.md => <auth billing search> For {item} write a runbook | link them from docs/index.md
I need tests for Button, Modal and Card => <Button Modal Card> I need tests for {item}
Find all cron jobs and document each, then update the changelog => Find all cron jobs | <t1> document {item} | update the changelog
아래 파일들 각각 테스트 작성해줘\n- a.py\n- b.py => <a.py b.py> {item} 테스트 작성해줘
src/legacy에 있는 파일 40개를 전부 TypeScript로 변환해줘 => <src/legacy/**/*> {item}를 TypeScript로 변환해줘
src 폴더의 모든 js 파일에 JSDoc을 추가해줘 => <src/**/*.js> {item}에 JSDoc을 추가해줘
docs/ 아래 마크다운 파일들 전부 영어로 번역해줘 => <docs/**/*.md> {item} 영어로 번역해줘
src/**/*.py 파일마다 타입 힌트 추가하고 테스트 돌려줘 => <src/**/*.py> {item}에 대해 타입 힌트 추가하고 | [make test]
각 패키지에 doc.go를 추가해줘 => list | <t1.list> {item}에 doc.go를 추가해줘
패키지마다 README 작성해줘 => list | <t1.list> {item}에 대해 README 작성해줘
moment를 쓰는 모든 파일을 dayjs로 마이그레이션해줘 => list | <t1.list> moment를 쓰는 모든 파일을 dayjs로 마이그레이션해줘
controller 폴더에 컨트롤러가 스무 개쯤 있는데요, 하나하나 MockMvc 테스트 작성해줘 => list | <t1.list> controller 폴더에 컨트롤러가 스무 개쯤 있는데요, 하나하나 MockMvc 테스트 작성해줘
이슈 #12, #15, #19를 고쳐줘 => <#12 #15 #19> 이슈 {item}를 고쳐줘
a.py, b.py, c.py 각각에 테스트를 작성해줘 => <a.py b.py c.py> {item}에 테스트를 작성해줘`)
}

func TestOneJobStaysOneTask(t *testing.T) {
	for request := range strings.SplitSeq(`rename getUser to fetchUser everywhere
Rename Foo to Bar in every file in src/
fix all the tests
Fix all the files in src/
replace all uses of lodash in all .js files
remove all unused imports
Delete all .log files in tmp/
Convert tabs to spaces in all Python files
Update the copyright year in all files
Summarize all files in docs/
List every package
What does each package do?
Don't add a doc.go to every package
Write a script that converts every .js file in src/
Add a script to lint every package
Write a backup script. For each file in data/, write a checksum.
Create an index of all the files in docs/
Write a README for all packages
Add support for all file types
Add the same header to every .go file
Merge all .css files in styles/ into one file
Convert all .css files in styles/ into a single bundle
Add the text "for each package, add a doc.go" to README.md
Fix this:\n´´´\nfor each package, add a doc.go\n´´´
Add <li key={item}> to every .jsx file in src/
Fix the typo in a.md and b.md
Add a.txt, b.txt and c.txt to .gitignore
Compare #12 and #15
Run the tests in every package
Fix all issues
I don't want a test for each file, just one smoke test
Document the inputs, outputs and side effects
Upgrade these packages: react, redux, axios
Merge these files: a.js, b.js, c.js
Add tests for empty, null and negative inputs
Write docs for each module in docs/api.md
README에 각 패키지 설명을 추가해줘
Upgrade all npm packages
Add caching for all files in static/
Add caching to every file in static/
Add compression for each file in src/pages
static/ 아래 모든 파일에 캐싱 추가해줘
Add these columns to users: created_at, updated_at
Add an icon for each status: open, closed, merged
Write a test for each case: empty, null, negative
Add a timeout to GET, POST and PUT
Refactor a.go, b.go and c.go so they use one client
Document each subcommand in the README
Convert each timestamp to UTC
Every test should be independent
Find all typos and fix each one
Collect every error message, and turn them into a reference page with one example each
다음 필드 추가해줘: name, email, phone
Generate a thumbnail for each uploaded file
Create a row for each package in the report
Fix the bug described in #12 and #15
I was going to have you add docs to each package in libs/ but forget that, just fix the link in the readme
We'll eventually port all the screens to SwiftUI. Today, do the settings screen.
Convert every file in src/ to TypeScript. Actually, never mind. Why is the build slow?
컴포넌트마다 스토리 만들 필요는 없고 DatePicker 것만 만들어
src/*.py 각각 재작성해줘. 아 아니다. 빌드가 왜 느린지부터 봐
Refactor a.go, b.go and c.go into a package
모든 .log 파일을 .gitignore에 추가해줘
패키지마다 테스트 러너가 달라
모든 파일에서 foo를 bar로 바꿔줘
모든 테스트를 고쳐줘
안 쓰는 import 전부 제거해줘
docs/ 아래 모든 파일을 요약해줘
각 패키지가 뭐 하는지 설명해줘
src의 모든 파일을 읽는 코드를 추가해줘
파일마다 해시를 계산하는 스크립트를 만들어줘
각 패키지에 doc.go를 추가하지 마`, "\n") {
		assert.NotRegexp(t, `(^|\| )<`, sketchItems(t, request, Each{}), request)
	}
}

// Each item's agent would also be given the part that was not read.
func TestAPartOfAListIsNeverTheItems(t *testing.T) {
	for _, request := range []string{
		`Add tests for a.py, b.py, "my file.py" and d.py`, "Add tests for a.py, b.py, c.py or d.py", "Add tests for a.py, b.py, c.py, etc.",
		"Write tests for src/a.ts (the parser), src/b.ts and src/c.ts", "Write tests for Button, Modal, Card and the date picker",
		"Add translations for de, fr, es and it, one file each",
	} {
		assert.NotContains(t, sketchItems(t, request, Each{}), taskgraph.ItemMark, request)
	}
}

func TestWordsBesideACommaAreNeverTheItems(t *testing.T) {
	for _, request := range []string{
		"We have 22 fragments left on XML layouts. Convert them to Compose, one PR per fragment.",
		"The handbook has fourteen chapters, one file each. Translate them into Portuguese.",
		"The importer interface is settled, so write one for each format with sample assets.",
		"Write a recovery plan for each system in inventory/critical.yml, based on how it is deployed",
		"Rework every model in models/heavy into an incremental one, picking the right key and strategy for each.",
		"No component in src/ui has a story. Write a Storybook file for each, covering its loading, empty and error states.",
	} {
		result, err := Request(request, project)
		require.NoError(t, err)
		for _, task := range result.Graph.Tasks {
			if task.ForEach != nil {
				assert.Empty(t, task.ForEach.Items, request)
			}
		}
	}
}

func TestExceptionStaysWithItsTask(t *testing.T) {
	checkItems(t, Each{}, `
Format the sources, except the generated ones, then commit => Format the sources, except the generated ones | commit
Delete the old logs, apart from the last one => Delete the old logs, apart from the last one`)
}

func TestListerIsToldTheException(t *testing.T) {
	for _, request := range []string{
		"Convert all files in src/ to TypeScript, except the generated ones",
		"Convert all files in src/ to TypeScript, then run the tests. Skip the generated ones.",
	} {
		result, err := Request(request, project)
		require.NoError(t, err)
		assert.Equal(t, "t1.list", result.Graph.Tasks[0].ID)
		assert.Contains(t, result.Graph.Tasks[0].Text, "the generated ones")
	}
}

func TestEach(t *testing.T) {
	checkItems(t, Each{Files: "*.js"}, `
Convert {item} to TypeScript => <*.js> Convert {item} to TypeScript
add JSDoc => <*.js> add JSDoc
run the tests => <*.js> run the tests
Convert {item} to TypeScript, test it, then run the tests and commit => <*.js> Convert {item} to TypeScript | <t1> test it | [make test] | commit
install deps, then convert {item} => [npm install] | <*.js> convert {item}
Refactor {item}, then run its tests and fix what fails => <*.js> Refactor {item} | <t1> run its tests | <t1> fix what fails
Refactor {item}, then run the tests and fix what fails => <*.js> Refactor {item} | [make test] | fix what fails
Refactor {item}, then lint it, then commit it => <*.js> Refactor {item} | <t1> lint it | commit it
Refactor {item}, then write tests, then update CHANGELOG.md => <*.js> Refactor {item} | <t1> write tests | update CHANGELOG.md
Refactor {item}, then run the tests, then document {item} in docs/{item}.md => <*.js> Refactor {item} | [make test] | <t1> document {item} in docs/{item}.md
Fix {item}, then run ´node --check {item}´ => <*.js> Fix {item} | <t1> [node --check "$@"]
run ´wc -l "$@"´ => <*.js> [wc -l "$@"]
{item}을 변환하고 그 파일의 테스트를 작성한 다음 커밋해줘 => <*.js> {item}을 변환하고 | <t1> 그 파일의 테스트를 작성한 다음 | 커밋해줘`)
	checkItems(t, Each{Command: "ls", ToTheEnd: true}, `
install deps, then fix {item}, run the tests, then commit => [npm install] | [ls] | <t2.list> fix {item} | <t2> [make test] | <t2> commit`)
}

func TestEachOrdersItsSteps(t *testing.T) {
	result, err := RequestFor("Install deps. Separately, fix {item}. Meanwhile, document it. Separately, update CHANGELOG.md", project, Each{Files: "*.js"})
	require.NoError(t, err)
	assert.Equal(t, "execute[npm install] modify<1 document<2 document<3", sketch(result.Graph))
}

func TestAStepOfTheWholeRunsOnceAfterTheItems(t *testing.T) {
	checkItems(t, Each{Files: "*.js"}, `
Convert {item} to ESM then git add . and git commit => <*.js> Convert {item} to ESM | git add . and git commit
Convert {item} to ESM, then git add . && git commit -m esm => <*.js> Convert {item} to ESM | git add . && git commit -m esm
Convert {item} to ESM. When done, git add -A and git commit => <*.js> Convert {item} to ESM | git add -A and git commit
Convert {item} to ESM then npm test => <*.js> Convert {item} to ESM | npm test
Convert {item} to ESM then cd web && npm test => <*.js> Convert {item} to ESM | cd web && npm test
Convert {item} to a class that extends Base, then update the changelog => <*.js> Convert {item} to a class that extends Base | update the changelog
{item} ESM으로 바꾸고 마지막에 커밋해줘 => <*.js> {item} ESM으로 바꾸고 | 커밋해줘
{item} ESM으로 바꾸고 git add . 하고 git commit 해줘 => <*.js> {item} ESM으로 바꾸고 | git add . 하고 git commit 해줘`)
	checkItems(t, Each{}, `
Convert every src/*.js to ESM then git add . and git commit => <src/*.js> Convert {item} to ESM | git add . and git commit`)
}

func TestStrayMark(t *testing.T) {
	for text, isStray := range map[string]bool{
		"Convert {item} to ESM": true, "Write docs/{item}.md": true, "{item}을 변환해줘": true, "Convert it": false,
		`Print "{item}" in the log`: false, "Rename `{item}`": false, "Fix:\n```\nprint({item})\n```": false,
		"Add <li key={item}>{item}</li>": false, "Quote ${item} and {{item}}": false,
	} {
		assert.Equal(t, isStray, HasStrayMark(text), text)
	}
}
