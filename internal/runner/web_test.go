package runner

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/taskgraph"
)

func postTo(t *testing.T, handler http.HandlerFunc) (string, error) {
	server := httptest.NewServer(handler)
	defer server.Close()
	var a executor.Attempt
	a.Task, a.Log = &taskgraph.Task{Text: "Write"}, io.Discard
	return Hook{URL: server.URL}.post(t.Context(), &a)
}

func TestAWebhookIsRetriedOnlyIfItAsks(t *testing.T) {
	for _, c := range []struct {
		status           int
		retryAfter, want string
	}{{429, "1", ""}, {503, "0", ""}, {429, "", "usage limit"}, {429, "3600", "usage limit"}, {500, "0", "HTTP 500"}} {
		var seen atomic.Int32
		_, err := postTo(t, func(w http.ResponseWriter, _ *http.Request) {
			if seen.Add(1) == 1 {
				w.Header().Set("Retry-After", c.retryAfter)
				w.WriteHeader(c.status)
			}
		})
		if c.want == "" {
			assert.NoError(t, err, c)
		} else {
			assert.ErrorContains(t, err, c.want, c)
		}
	}
}

func TestARedirectKeepsThePost(t *testing.T) {
	for status, method := range map[int]string{301: "POST", 302: "POST", 303: "GET", 307: "POST", 308: "POST"} {
		reply, err := postTo(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/moved" {
				http.Redirect(w, r, "/moved", status)
				return
			}
			body, _ := io.ReadAll(r.Body)
			_, _ = io.WriteString(w, r.Method+" "+strconv.FormatBool(strings.Contains(string(body), "Write")))
		})
		require.NoError(t, err)
		assert.Equal(t, method+" "+strconv.FormatBool(method == "POST"), reply, status)
	}
}

func TestOnlyOpenAIItselfGetsResponses(t *testing.T) {
	t.Setenv("OPENAI_BASE_URL", "")
	for url, want := range map[string]string{
		"": responsesProtocol, "https://eu.api.openai.com/v1": responsesProtocol,
		"http://localhost:11434/v1": chatProtocol, "https://api.openai.com.example/v1": chatProtocol,
	} {
		assert.Equal(t, want, Config{Kind: "openai", BaseURL: url}.protocol(), url)
	}
	assert.Contains(t, Config{Kind: "openai", Protocol: "response"}.Lacks(), "responses or chat")
}
