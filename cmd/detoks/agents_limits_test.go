//go:build agents

package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/detoks/detoks/internal/modeltest"
)

func TestAgentsStateTheEndOfALimit(t *testing.T) {
	bodies := map[string]string{
		"codex": fmt.Sprintf(`{"error": {"type": "usage_limit_reached", "plan_type": "plus", "resets_at": %d}}`, time.Now().Add(30*time.Hour).Unix()),
		"gemini": `{"error": {"code": 429, "status": "RESOURCE_EXHAUSTED", "message": "Your quota will reset after 30h0m5s.", "details": [
			{"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": "QUOTA_EXHAUSTED", "domain": "cloudcode-pa.googleapis.com"}]}}`,
	}
	eachAgent(t, func(t *testing.T, kind string, start starter) {
		if bodies[kind] == "" {
			t.Skip("it states the end only to a subscriber, or not at all")
		}
		s, _ := start("{id: a, text: Explain notes.txt}", func(turn) modeltest.Reply { return modeltest.Reply{} })
		limited := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusTooManyRequests)
			_, _ = fmt.Fprint(w, bodies[kind])
		}))
		defer limited.Close()
		s.pointAgentsAt(os.Getenv("DETOKS_TEST_AGENTS"), limited.URL)
		s.env = append(s.env, "TZ=UTC")
		run := s.detoks("run", "-f", "graph.yaml")
		assert.Equal(t, 3, run.code, run.progress)
		assert.Contains(t, run.progress, "until "+time.Now().UTC().Add(30*time.Hour).Format("Jan 2"))
	})
}
