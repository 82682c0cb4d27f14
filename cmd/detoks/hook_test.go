package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const objection = `{"passed": false, "codes": ["A", "B"], "issues": [{"code": "A", "detail": "too\nlong"}, {"code": "B", "detail": "no date"}]}`

// hooks serves a worker that numbers its drafts, and a reviewer. It returns what each was posted.
func hooks(t *testing.T, review http.HandlerFunc) (s *sandbox, posted func(role string) []map[string]any) {
	var mu sync.Mutex
	bodies := map[string][]map[string]any{}
	posted = func(role string) []map[string]any {
		mu.Lock()
		defer mu.Unlock()
		return bodies["/"+role]
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body map[string]any
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&body))
		mu.Lock()
		bodies[r.URL.Path] = append(bodies[r.URL.Path], body)
		mu.Unlock()
		if r.URL.Path == "/worker" {
			_, _ = fmt.Fprintf(w, `{"draft": "draft %d"}`, len(posted("worker")))
		} else if assert.Equal(t, "Bearer from-the-environment", r.Header.Get("Authorization")) {
			review(w, r)
		}
	}))
	t.Cleanup(server.Close)
	s = newSandbox(t, map[string]string{
		"detoks.yaml": fmt.Sprintf(`{runner: w, runners: {w: {kind: http, url: "%[1]s/worker"}, r: {kind: http, url: "%[1]s/reviewer", timeout: 900ms, headers: {Authorization: "Bearer ${HOOK}"}}}}`, server.URL),
		"graph.yaml":  `{request: Closed Friday, notes: [Be brief], tasks: [{id: date, run: echo May}, {id: notice, text: Write a notice, review: r, depends_on: date}, {id: title, text: Make a title, depends_on: notice}]}`,
	})
	s.env = append(s.env, "HOOK=from-the-environment")
	return s, posted
}

func replying(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) }
}

func TestHooksReviewOnceAndThenAskAPerson(t *testing.T) {
	t.Parallel()
	s, posted := hooks(t, replying(objection))
	run := s.detoks("run", "-f", "graph.yaml", "--yes")
	require.Equal(t, []string{"completed", "completed", "completed", "completed", "completed", "waiting", "pending"}, run.statuses(), run.progress)
	assert.Contains(t, run.progress, "Open issues:\n    A: too long\n    B: no date\n")
	require.Equal(t, 3, s.detoks("resume", "--yes", "--approve", "notice").code)
	s.sh("detoks approve notice")
	run = s.detoks("resume")
	require.Equal(t, 0, run.code, run.progress)
	assert.Equal(t, "accepted by a person with open issues", run.Tasks[5].Reason)

	const facts = "Closed Friday\nBe brief"
	worker := posted("worker")
	require.Len(t, worker, 3)
	assert.Equal(t, map[string]any{"request": "Write a notice", "facts": facts, "inputs": map[string]any{"date": "May\n"}}, worker[0])
	assert.Subset(t, worker[1], worker[0])
	assert.Subset(t, worker[1], map[string]any{"previous_draft": "draft 1", "feedback": "A: too long\nB: no date"})
	assert.Contains(t, worker[1]["instruction"], "no new facts")
	assert.Equal(t, map[string]any{"notice": "draft 2"}, worker[2]["inputs"])
	assert.Equal(t, []map[string]any{{"facts": facts, "draft": "draft 1"}, {"facts": facts, "draft": "draft 2"}}, posted("reviewer"))
}

func TestHooksThatBreakTheContractNeverPass(t *testing.T) {
	t.Parallel()
	elsewhere := httptest.NewServer(replying(`{"passed": true, "codes": [], "issues": []}`))
	t.Cleanup(elsewhere.Close)
	for want, review := range map[string]http.HandlerFunc{
		`"passed" must be true or false`: replying(`{"passed": "true", "codes": [], "issues": []}`),
		`"codes" must be a list`:         replying(`{"passed": true, "issues": []}`),
		`"issues" must be a list`:        replying(`{"passed": true, "codes": [], "issues": [{"code": "A", "detail": "x"}]}`),
		`"issues[0].detail" must be`:     replying(`{"passed": false, "codes": ["A"], "issues": [{"code": "A"}]}`),
		"not a JSON object":              replying("Looks good!"),
		"over the limit of 4 MiB":        replying(strings.Repeat(" ", 5<<20)),
		"HTTP 404":                       http.NotFound,
		"another host":                   http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect).ServeHTTP,
		"no reply within 900ms":          func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
	} {
		s, _ := hooks(t, review)
		run := s.detoks("run", "-f", "graph.yaml")
		require.Equal(t, []string{"completed", "completed", "failed", "skipped", "skipped", "skipped", "skipped"}, run.statuses(), want)
		assert.Contains(t, run.Tasks[2].Reason, want)
	}
}

func TestNoticeExample(t *testing.T) {
	t.Parallel()
	program := filepath.Join(t.TempDir(), "roles")
	out, err := exec.Command("go", "build", "-o", program, "../../examples/notice/roles").CombinedOutput()
	require.NoError(t, err, string(out))
	server := exec.CommandContext(t.Context(), program, "-listen", "127.0.0.1:0")
	stdout, err := server.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	address, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)

	files := map[string]string{}
	for _, name := range []string{"detoks.yaml", "graph.yaml"} {
		data, err := os.ReadFile("../../examples/notice/" + name)
		require.NoError(t, err)
		files[name] = strings.ReplaceAll(string(data), "127.0.0.1:8737", strings.TrimSpace(address))
	}
	run := newSandbox(t, files).detoks("run", "-f", "graph.yaml")
	require.Equal(t, 0, run.code, run.progress)
	assert.Equal(t, "passed after revision", run.Tasks[4].Reason)
	assert.Equal(t, "# The build server is down on Friday\n\nHeads up! The build server is down on Friday. The work takes from 18:00 to 20:00. Queued jobs run again by themselves.", run.Tasks[7].Output)
}
