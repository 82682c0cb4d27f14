package plans

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/detoks/detoks/taskgraph"
)

func load(t testing.TB, source Source) (*Outline, *taskgraph.Graph, error) {
	source.Name, source.Text = "plan", strings.ReplaceAll(source.Text, "´", "`")
	o, err := Read(source)
	if err != nil {
		return nil, nil, err
	}
	require.NotNil(t, o, source.Text)
	g, _, err := o.Graph(map[string]string{"test": "make test"})
	return o, g, err
}

// sketch writes each task as its id, then <dependencies and its flags.
func sketch(g *taskgraph.Graph) string {
	var tasks []string
	for _, task := range g.Tasks {
		text := strings.TrimSuffix(task.ID+"<"+strings.Join(task.DependsOn, ","), "<")
		for n, set := range []bool{task.Join, task.Done, task.Optional, task.Manual, task.Approval} {
			if set {
				text += ":" + []string{"join", "done", "optional", "manual", "gate"}[n]
			}
		}
		tasks = append(tasks, text)
	}
	return strings.Join(tasks, " ")
}

const waves = "\n´´´json\n{\"waves\": %s}\n´´´\n"

var cases = []struct {
	name           string
	format         Format
	text, want     string
	wantedWarnings []string
}{
	{"phases are barriers", SpecKit, "## Phase 1\n- [x] T1 a\n- [ ] T2 [P] b\n- [ ] T3 [P] [US1] c\n## Phase N\n- [ ] T4 [P] d\n- [ ] T5 e",
		"T1:done T2<T1 T3<T1 T4<T2,T3 T5<T4", nil},
	{"one file is never shared", SpecKit, "- [ ] T1 [P] Add x to src/a.go\n- [ ] T2 [P] Add y to ´a.go´\n- [ ] T3 [P] Add z to lib/b.go\n- [ ] T4 [P] Use Node.js in app/b.go\n- [ ] T5 [P] Node.js too\n  - see b.go",
		"T1 T2<T1 T3 T4 T5<T3,T4", nil},
	{"inline edges, also forwards", SpecKit, "- [ ] T001 [P] a (depends on T003)\n- [ ] T002 [P] Install dependencies: 3 libraries\n- [ ] T003 [P] c\n- [ ] T004 [P] d (depends on T001-T002, T004)",
		"T001<T003 T002 T003 T004<T001,T002", []string{"4: T004 depends on itself"}},
	{"prose parts a parallel run", SpecKit, "- [ ] T1 [P] a\n- [ ] T2 [P] b\n- [ ] T3 [P] c\n\n## Dependencies\n- Models (T1-T2) before services (T3, T41)\n- T3 before T1",
		"T1 T2 T3<T1,T2", nil},
	{"odd and repeated ids", SpecKit, "- [X] **T019a** a\n- [ ] T013.1: b\n- [~] T020 c\n- [ ] T020 d\n  - [ ] a step\n\n## Quality\n- [ ] no warnings",
		"T019a:done T013.1<T019a T020<T013.1:optional T020-2<T020", []string{"3: [~] is read as put off", "4: T020 is also on line 3", "8: left out, since it has no T id"}},
	{"headings as tasks", SpecKit, "### T1: a\n- [x] one\n### T2 [P] b\ntext\n### T3 [P] c\n- [ ] one\n- [x] two", "T1:done T2<T1 T3<T1", nil},

	{"parents are groups", Kiro, "- [-] 4. a\n- [ ] 4.1 b\n  - _Requirements: 4.10_\n- [ ]* 4.10 c\n- [ ] 5. Checkpoint\n  - Ask the user if questions arise.",
		"4<4.1,4.10:join 4.1 4.10<4.1:optional 5<4.10:manual", nil},
	{"waves, and what they omit", Kiro, "- [x] 1. a\n  - [ ] 1.1 b\n  - [ ] 1.10 c\n- [ ] 2. d\n- [ ] 3. e\n- [ ] 4. f\n" + fmt.Sprintf(waves, `[{"id": 0, "tasks": ["1.1", 1.10, "3"]}, {"id": 1, "tasks": ["4"]}]`),
		"1<1.1,1.10:join:done 1.1 1.10 2<1.1,1.10 3<2 4<3", nil},
	{"two graphs", Kiro, "- [ ] 1. a\n- [ ] 2. b\n" + fmt.Sprintf(waves, "[[1, 2]]") + "- [ ] 3. c\n- [ ] 4. d\n" + fmt.Sprintf(waves, "[[4], [3]]") + "´´´json\n{\"other\": [1]}\n´´´",
		"1 2 3<4 4<1,2", nil},
	{"(P) under headings", Kiro, "## 1. 基盤\n- [ ] 1.1 (P) 環境を作る\n- [ ] 1.2* (P) 道具を入れる\n## 2. 統合\n- [ ] 2.1 (P) 繋ぐ\n- [ ] 2.2 (P) 試す\n  - _Depends: 2.1_\n  - _Requirements: 2_",
		"1.1 1.2:optional 2.1<1.1,1.2 2.2<1.1,1.2,2.1", nil},
	{"a status list", Kiro, "# Implementation Plan\n- [ ] 1. a\n- [ ] 2. b\n## Status\n- [ ] 1 a is done\n- [ ] 3 all is done", "1 2<1", []string{"5: left out", "6: left out"}},

	{"numbers without bullets", OpenSpec, "7. [ ] a\n   7.1. [x] b\n   7.2. [ ] Manually verify it\n\n8. [ ] Add a manual refresh", "7<7.1,7.2:join 7.1:done 7.2<7.1:manual 8<7.2", nil},
	{"only the headings are numbered", OpenSpec, "## 1. One\n- [ ] Fix a.go\n- [ ] Fix b.go\n## 2. Two\n- [ ] Fix c.go", "t1 t2<t1 t3<t2", nil},
	{"boxes are steps of a heading", OpenSpec, "### Task 1.1: a\n- [x] s\n´´´\n- [ ] example\n´´´\n### Task 1.2: b\n1. [ ] s", "1.1:done 1.2<1.1", []string{"4: kept as text of 1.1"}},

	{"a group's title holds for its parts", OpenSpec, "- [ ] 1. ~~Drop the importer~~\n  - [ ] 1.1 Remove importer.go\n- [ ] 2. Manual verification\n  - [ ] 2.1 Open the page\n" +
		"- [ ] 3. Checkpoint - ask the user\n  - [ ] 3.1 Run the tests\n- [ ] 4. Deploy to production\n  - [ ] 4.1 Write rollout.sh\n  - [ ] 4.2 Run ´./start.sh´\n- [ ] 5. Extras\n  - [ ]* 5.1 Add a theme",
		"1<1.1:join:done 1.1:done 2<2.1:manual 2.1<1.1:manual 3<3.1:manual 3.1<2.1,2 4<4.1,4.2:join 4.1<3.1,3 4.2<4.1:gate 5<5.1:join:optional 5.1<4.2:optional", nil},
	{"what a title does not say", OpenSpec, "- [ ] 1. ~~Old way~~ New way\n  - [ ] 1.1 Add a cache\n- [ ] 2. Admin tools (manual mode)\n  - [ ] 2.1 Refactor the parser\n## Deploy to production\n- [ ] 3. Run ´./sync.sh´",
		"1<1.1:join 1.1 2<2.1:manual 2.1<1.1 3<2.1,2:gate", nil},
	{"a parent in review", Taskmaster, `{"tasks": [{"id": 1, "title": "a", "status": "review", "subtasks": [{"id": 1, "title": "b", "status": "done"}]}]}`, "1<1.1:manual 1.1:done", nil},

	{"a checklist's own dependency", Checklist, "- [ ] Fix the typo in a.md\n- [ ] Bump the year in LICENSE (depends on 1)", "1 2<1", nil},
	{"inferred order", Checklist, "## Todo\n- [] Fix the typo in README.md\n- [ ] Bump the version in package.json\n- [ ] Run the tests\n- [ ] Deploy it\n## Done\n- [x] ~~Fix~~ x.go",
		"1 2 3<1,2 4<3:gate 5<4:done", nil},
	{"phases in a checklist", Checklist, "# Phase 1\n- [ ] Fix the typo in a.md\n- [ ] Bump the year in LICENSE\n# Phase 2\n- [ ] Remove the unused font.css", "1 2 3<1,2", nil},
	{"stated order", Checklist, "In this order:\n- [ ] Fix the typo in a.md\n- [ ] Bump the year in LICENSE", "1 2<1", nil},
	{"another language", Checklist, "- [ ] Исправь ошибку\n- [ ] Обнови документацию", "1 2<1", nil},
	{"what is no item", Checklist, "- [ ] Fix it\n- a plain bullet\n- [x](http://a)\n- [ ]\n\n> - [ ] quoted\n\n<!--\n- [ ] old\n-->\n´´´\n- [ ] never closed",
		"1", []string{"2: not run, since it has no box", "3: not run", "4: left out, since it has no text", "6: left out", "9: left out", "11: this code fence is never closed", "12: left out"}},

	{"subtasks", Taskmaster, `{"master": {"tasks": [
		{"id": 1, "title": "a", "status": "done", "subtasks": [{"id": 1, "title": "b", "status": "pending"}]},
		{"id": "2", "title": "c", "dependencies": [1, "3"], "subtasks": [{"id": 1, "title": "d", "dependencies": [1]}, {"id": 2.10, "title": "e", "dependencies": [1, "1.1"]}]},
		{"id": 3, "title": "f", "status": "cancelled"}]}}`,
		"1<1.1:join:done 1.1:done 2<2.1,2.10:join 2.1<1,3 2.10<1,3,2.1,1.1 3:done", []string{"3: 2 depends on 3, which is cancelled", "3: 2.1 depends on itself"}},
	{"statuses and loose shapes", Taskmaster, `{"tasks": [{"id": 1, "title": "a", "status": "todo", "subtasks": ["b", "c"]}, {"id": 2, "title": "Fix x.go", "status": "deferred"},
		{"id": 3, "title": "Fix x.go", "status": "review"}, {"id": 4, "title": "f", "status": "blocked"}]}`,
		"1<1.1,1.2:join 1.1 1.2<1.1 2:optional 3<2:manual 4:gate", nil},
}

func TestFormats(t *testing.T) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			o, g, err := load(t, Source{Text: c.text})
			require.NoError(t, err)
			assert.Equal(t, c.format, o.Format)
			assert.Equal(t, c.want, sketch(g))
			require.Len(t, o.Warnings, len(c.wantedWarnings))
			for n, want := range c.wantedWarnings {
				assert.Contains(t, o.Warnings[n].String(), "plan:"+want)
			}
			for _, task := range g.Tasks {
				for _, dep := range task.DependsOn {
					assert.Regexp(t, `\(plan:\d+\)$`, task.Why[dep])
				}
			}
			if c.format != Taskmaster {
				_, g, err = load(t, Source{Text: strings.NewReplacer("- [ ] ", "* [] ", "- [x]", "+  [X]", "\n  -", "\n\t-").Replace(c.text)})
				require.NoError(t, err)
				assert.Equal(t, c.want, sketch(g), "typed another way")
			}
		})
	}
}

func TestErrorsHaveTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"- [ ] T001 a\n- [ ] T002 b (depends on T041)":                         `plan:2: T002 depends on unknown task "T041"`,
		"- [ ] T1 a (depends on T2)\n- [ ] T2 b":                               "plan:1: dependency cycle: T1 -> T2 -> T1",
		"- [ ] 1. a\n" + fmt.Sprintf(waves, "[[1], [2]]"):                      `plan:4: a wave names unknown task "2"`,
		"{\"tasks\": [{\"id\": 1, \"title\": \"a\",\n\"dependencies\": [9]}]}": `plan:2: 1 depends on unknown task "9"`,
		"{\"tasks\": [{\"title\": \"a\"},\n]}":                                 "not valid JSON: line 2",
	} {
		_, _, err := load(t, Source{Text: text})
		assert.ErrorContains(t, err, want)
	}
}

func TestTags(t *testing.T) {
	const text = `{"tags": {"master": {"tasks": []}}, "currentTag": "master", "a": {"tasks": [{"id": 1, "title": "x"}]}, "b": {"tasks": [{"id": 2, "title": "x"}]}}`
	_, _, err := load(t, Source{Text: text})
	assert.ErrorContains(t, err, "choose one with --tag: a, b")
	for want, source := range map[string]Source{"1": {Text: text, CurrentTag: "a"}, "2": {Text: text, CurrentTag: "a", Tag: "b"}} {
		_, g, err := load(t, source)
		require.NoError(t, err)
		assert.Equal(t, want, sketch(g))
	}
}

func TestText(t *testing.T) {
	_, g, err := load(t, Source{Text: "- [ ] 1. Accounts\n  - Use bcrypt\n  - [ ] 1.1 Contract test for login in tests/test_login.py\n    - 401 on a bad key\n\nOther prose\n- [ ] 2. Run the tests"})
	require.NoError(t, err)
	assert.Equal(t, "Contract test for login in tests/test_login.py\n- 401 on a bad key\n\nThis is one part of 1: Accounts\n- Use bcrypt", g.Tasks[1].Text)
	assert.Equal(t, taskgraph.Create, g.Tasks[1].Type)
	assert.Equal(t, "plan:3", g.Tasks[1].Source)
	assert.Equal(t, "make test", g.Tasks[2].Run)
}

func TestWhatIsNoPlan(t *testing.T) {
	for _, text := range []string{"Fix it.\n- and test it", "Add login.\n\n## Acceptance criteria\n- [ ] it works", `{"tasks": [{"id": "a", "run": "x"}]}`, "```\n- [ ] a\n```"} {
		o, err := Read(Source{Text: text})
		require.NoError(t, err)
		assert.Nil(t, o, text)
	}
}

func TestWidePhasesShareAJoin(t *testing.T) {
	var text strings.Builder
	for n := range 2000 {
		if n == 1000 {
			text.WriteString("## Phase 2\n")
		}
		fmt.Fprintf(&text, "- [ ] T%d [P] Add f%d.go\n", n, n)
	}
	_, g, err := load(t, Source{Text: text.String()})
	require.NoError(t, err)
	edges := 0
	for _, task := range g.Tasks {
		edges += len(task.DependsOn)
	}
	assert.Equal(t, 2000, edges)
}

// Ticking every item leaves nothing open, and changes nothing else about the plan.
func FuzzPlan(f *testing.F) {
	for _, c := range cases {
		f.Add(strings.ReplaceAll(c.text, "´", "`"))
	}
	f.Add("- [ ] Add a flag\n- [ ] T001 !") // a title with no words
	f.Add("0000\n[]000\n0[]T00!")
	f.Fuzz(func(t *testing.T, text string) {
		o, _ := Read(Source{Text: text})
		if o == nil {
			return
		}
		if g, _, err := o.Graph(nil); err == nil {
			require.Empty(t, taskgraph.DAGValidator{}.Validate(g))
		}
		tick := func(mark Mark) string { return mark.Done }
		ticked, err := Read(Source{Text: Apply(text, o.Rewrite(tick))})
		require.NoError(t, err)
		require.Len(t, ticked.Marks(), len(o.Marks()))
		require.Empty(t, ticked.Rewrite(tick))
	})
}
