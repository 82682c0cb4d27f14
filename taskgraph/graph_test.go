package taskgraph_test

import (
	"bytes"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/detoks/detoks/taskgraph"
)

func init() { _ = flag.Set("rapid.seed", "1") }

// shape reads "a b:a c:a,b" as three tasks, each with what it needs.
func shape(text string) *taskgraph.Graph {
	g := &taskgraph.Graph{}
	for field := range strings.FieldsSeq(text) {
		id, deps, _ := strings.Cut(field, ":")
		g.Tasks = append(g.Tasks, taskgraph.Task{ID: id, Run: "true", DependsOn: strings.Fields(strings.ReplaceAll(deps, ",", " "))})
	}
	return g
}

func ids(tasks []taskgraph.Task) []string {
	var all []string
	for _, task := range tasks {
		all = append(all, task.ID)
	}
	return all
}

func TestShapes(t *testing.T) {
	for name, c := range map[string]struct{ graph, order, stages, problem string }{
		"single":      {graph: "a", order: "[a]", stages: "[[a]]"},
		"unconnected": {graph: "b a", order: "[b a]", stages: "[[b a]]"},
		"chain":       {graph: "c:b b:a a", order: "[a b c]", stages: "[[a] [b] [c]]"},
		"fan-out":     {graph: "a b:a c:a d:a", order: "[a b c d]", stages: "[[a] [b c d]]"},
		"fan-in":      {graph: "a b c d:c,a,b", order: "[a b c d]", stages: "[[a b c] [d]]"},
		"diamond":     {graph: "a b:a c:a d:b,c", order: "[a b c d]", stages: "[[a] [b c] [d]]"},
		"uneven":      {graph: "a b:a c:a,b x", order: "[a b c x]", stages: "[[a x] [b] [c]]"},
		"cycle":       {graph: "x a:c b:a c:b,x", problem: "dependency cycle: a -> c -> b -> a"},
		"self":        {graph: "a:a", problem: `task "a" needs itself`},
		"missing":     {graph: "build test:biuld", problem: `task "test" needs unknown task "biuld"; did you mean "build"?`},
		"duplicate":   {graph: "a a", problem: `duplicate id "a"`},
	} {
		t.Run(name, func(t *testing.T) {
			order, orderErr := taskgraph.DependencyResolver{}.Resolve(shape(c.graph))
			stages, stagesErr := taskgraph.ParallelClassifier{}.Stages(shape(c.graph))
			if c.problem != "" {
				assert.ErrorContains(t, orderErr, c.problem)
				assert.ErrorContains(t, stagesErr, c.problem)
				return
			}
			assert.Equal(t, c.order, fmt.Sprint(ids(order)))
			assert.Equal(t, c.stages, fmt.Sprint(stages))
		})
	}
}

// inOrder draws a graph whose tasks need only earlier ones.
func inOrder(t *rapid.T) *taskgraph.Graph {
	g := &taskgraph.Graph{}
	for i := range rapid.IntRange(1, 30).Draw(t, "tasks") {
		task := taskgraph.Task{ID: fmt.Sprint("t", i), Run: "true"}
		for range min(i, rapid.IntRange(0, 3).Draw(t, "deps")) {
			task.DependsOn = append(task.DependsOn, fmt.Sprint("t", rapid.IntRange(0, i-1).Draw(t, "dep")))
		}
		g.Tasks = append(g.Tasks, task)
	}
	return g
}

func TestOrderAndStagesOfAnyGraph(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := inOrder(t)
		order, err := taskgraph.DependencyResolver{}.Resolve(g)
		require.NoError(t, err)
		require.Equal(t, ids(g.Tasks), ids(order), "a graph that is in order keeps it")

		g.Tasks = rapid.Permutation(g.Tasks).Draw(t, "shuffled")
		order, err = taskgraph.DependencyResolver{}.Resolve(g)
		require.NoError(t, err)
		require.ElementsMatch(t, ids(g.Tasks), ids(order))
		stages, err := taskgraph.ParallelClassifier{}.Stages(g)
		require.NoError(t, err)
		stageOf := func(id string) int {
			return slices.IndexFunc(stages, func(stage []string) bool { return slices.Contains(stage, id) })
		}
		for n, task := range order {
			want := 0
			for _, dep := range task.DependsOn {
				require.Contains(t, ids(order[:n]), dep)
				want = max(want, stageOf(dep)+1)
			}
			require.Equal(t, want, stageOf(task.ID))
		}
		plan, err := taskgraph.NewPlan(g)
		require.NoError(t, err)
		require.Len(t, plan.CriticalPath(), len(stages))
	})
}

func TestAnyBackEdgeIsACycle(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := inOrder(t)
		last := g.Tasks[len(g.Tasks)-1]
		if len(last.DependsOn) == 0 {
			return
		}
		dep := &g.Tasks[slices.Index(ids(g.Tasks), last.DependsOn[0])]
		dep.DependsOn = append(dep.DependsOn, last.ID)
		require.ErrorContains(t, taskgraph.DAGValidator{}.Validate(g).Err(), "dependency cycle")
	})
}

func read(t *testing.T, text string) *taskgraph.Graph {
	file, err := taskgraph.Read("g.yaml", []byte(text))
	require.NoError(t, err)
	return file.Graph
}

func TestRepairsLowerToForwardNodes(t *testing.T) {
	plan, err := taskgraph.NewPlan(read(t, `tasks:
- {id: test, run: make test}
- {id: fix, text: fix it, repairs: test}
- {id: build, run: make, depends_on: test}
- {id: ship, run: ./ship, depends_on: fix}`))
	require.NoError(t, err)
	got := map[string][]string{}
	for _, node := range plan.Nodes {
		got[node.ID] = plan.IDs(node.Deps)
	}
	assert.Equal(t, map[string][]string{"test": {}, "fix": {"test"}, "test.recheck": {"fix"}, "build": {"test.recheck"}, "ship": {"test.recheck"}}, got)

	_, err = taskgraph.Read("g.yaml", []byte("tasks: [{id: a, run: x}, {id: b, run: x, depends_on: a}, {id: c, text: x, repairs: a, depends_on: b}]"))
	assert.ErrorContains(t, err, "a repair waits for a task that needs the repaired check to pass")
}

func TestReadsFilesAsPeopleWriteThem(t *testing.T) {
	g := read(t, "---\ntasks:\n- {id: 2.10, run: true, type: Validate, approval: yes, timeout: 0}\n- {id: 2.1, text: x, depends_on: 2.10, timeout: 1h 30m, locks: }\n---\n")
	assert.Equal(t, []string{"2.10", "2.1"}, ids(g.Tasks))
	assert.Equal(t, "true", g.Tasks[0].Run)
	assert.Equal(t, taskgraph.Validate, g.Tasks[0].Type)
	assert.True(t, g.Tasks[0].Approval)
	assert.Zero(t, g.Tasks[0].TimeLimit())
	assert.Equal(t, "1h30m", g.Tasks[1].Timeout.String())
	assert.Equal(t, "😀/", read(t, "{\n\t\"tasks\": [{\"id\": 1, \"text\": \"\\ud83d\\ude00\\/\"}]}").Tasks[0].Text)
}

func TestProblemsHavePositions(t *testing.T) {
	for text, want := range map[string]string{
		"":                      "g: the file is empty",
		"- a":                   `g:1:1: a graph file is a mapping`,
		"tasks: []":             "nothing to do",
		"version: 2\ntasks: []": `g:1:10: graph format "2" is not known`,
		"tasks:\n\t- id: a":     "g:2: syntax error",
		"tasks: [{id: a, run: x}]\n---\ntasks: []":                        "g:2:1: a second YAML document",
		"tasks:\n- {id: a, run: x, run: y}":                               `g:2:19: key "run" is given twice`,
		"tasks:\n- {id: a, run: x, needs: b}":                             `unknown key "needs"; did you mean "depends_on"?`,
		"tasks:\n- {id: a, run: x, timeout: 30}":                          `g:2:28: "timeout" must be a time with its unit`,
		"tasks:\n- {id: a, run: x, retries: -1}":                          `"retries" must be a whole number`,
		"tasks:\n- id: a\n  run: ! grep x y":                              `g:3:8: YAML drops a leading "!"`,
		"tasks:\n- id: a\n  run: x\n  depends_on: b, c":                   "write a list in brackets",
		"tasks:\n- {id: a, join: true, run: x}":                           "is a join",
		"{\"tasks\": [\n  {\"id\": \"é\", \"run\": \"x\", \"oops\": 1}]}": `g:2:27: unknown key "oops"`,
	} {
		_, err := taskgraph.Read("g", []byte(text))
		assert.ErrorContains(t, err, want, text)
	}
}

func TestLimits(t *testing.T) {
	_, err := taskgraph.Read("g", make([]byte, taskgraph.MaxFileSize+1))
	assert.ErrorContains(t, err, "64 MiB")
	_, err = taskgraph.Read("g", []byte("tasks: ["+strings.Repeat("{},", taskgraph.MaxTasks)+"{}]"))
	assert.ErrorContains(t, err, "the limit is 200,000")
	_, err = taskgraph.Read("g", []byte("notes: &many ["+strings.Repeat("a,", 5000)+"]\ntasks: ["+strings.Repeat("{locks: *many},", 5000)+"]"))
	assert.ErrorContains(t, err, "aliases expand")
}

func written(t require.TestingT, g *taskgraph.Graph, format taskgraph.Format) string {
	var out bytes.Buffer
	require.NoError(t, taskgraph.Write(&out, g, format))
	return out.String()
}

func requireRoundTrip(t require.TestingT, g *taskgraph.Graph) {
	for _, format := range []taskgraph.Format{taskgraph.YAML, taskgraph.JSON} {
		text := written(t, g, format)
		file, err := taskgraph.Read("g", []byte(text))
		require.NoError(t, err, text)
		require.Equal(t, written(t, g, taskgraph.JSON), written(t, file.Graph, taskgraph.JSON), text)
	}
}

func TestAnyTextSurvivesWriting(t *testing.T) {
	text := rapid.OneOf(rapid.String(), rapid.StringOf(rapid.RuneFrom([]rune("a \n\t#:-!&*<>|'\"[]{},~\u2028\u0085한"))), rapid.SampledFrom([]string{"null", "1e3", "yes", "<<"}))
	rapid.Check(t, func(t *rapid.T) {
		task := taskgraph.Task{ID: "a", Run: "x", Text: text.Draw(t, "text"), Why: map[string]string{text.Draw(t, "key"): "x"}}
		requireRoundTrip(t, &taskgraph.Graph{Request: text.Draw(t, "request"), Notes: []string{text.Draw(t, "note") + "x"}, Tasks: []taskgraph.Task{task}})
	})
}

func FuzzRead(f *testing.F) {
	f.Add("tasks:\n- &a {id: a, run: x, timeout: 1s}\n- {<<: *a, id: b, repairs: a, why: {a: b}}")
	f.Add(`{"version": 1, "notes": ["n"], "tasks": [{"id": "a", "text": "t", "depends_on": ["a"]}]}`)
	f.Add(`{"sentences": ["a"]}`)
	f.Fuzz(func(t *testing.T, text string) {
		if file, err := taskgraph.Read("g", []byte(text)); err == nil && file.Graph != nil {
			plan, err := taskgraph.NewPlan(file.Graph)
			require.NoError(t, err)
			require.Len(t, plan.Order, len(plan.Nodes))
			requireRoundTrip(t, file.Graph)
		}
	})
}

func TestBrokenJSONIsNotExplainedAsYAML(t *testing.T) {
	_, err := taskgraph.Read("g.json", []byte("{\n// a remark\n\"tasks\": [],\n\"notes\": []}"))
	assert.ErrorContains(t, err, "g.json:2: not valid JSON: invalid character '/'")
}

func TestTooManyTasksAreRefusedBeforeTheyAreParsed(t *testing.T) {
	const over = taskgraph.MaxTasks + 2
	for _, text := range []string{
		"notes: [x]\ntasks: # all\n" + strings.Repeat("  - id: a\n    run: x\n", over),
		"tasks:\n" + strings.Repeat("- {id: a, run: x}\n\n", over),
		"tasks: [" + strings.Repeat(`{id: a, run: "it's ]"}, `, over) + "]",
		`{"tasks": [` + strings.Repeat(`{"id": "a"},`, over) + `{}]}`,
	} {
		data := []byte(text)
		allocations := testing.AllocsPerRun(1, func() {
			_, err := taskgraph.Read("g", data)
			assert.ErrorContains(t, err, "the limit is 200,000")
		})
		assert.Less(t, allocations, float64(over))
	}
	_, err := taskgraph.Read("g", []byte("tasks:\n- id: a\n  text: |\n"+strings.Repeat("    - x, y\n", over)))
	assert.NoError(t, err)
}
