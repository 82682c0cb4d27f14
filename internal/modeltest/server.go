// Package modeltest is a scripted model server for tests. It speaks Anthropic
// Messages, OpenAI Responses and Chat Completions, and Gemini, on loopback.
package modeltest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Every reply reports these many tokens.
const (
	InputTokens  = 100
	OutputTokens = 20
)

// Protocol is a provider's wire format, named by the end of its path.
type Protocol string

// The protocols.
const (
	Anthropic Protocol = "/messages"
	Responses Protocol = "/responses"
	Chat      Protocol = "/chat/completions"
	Gemini    Protocol = "enerateContent"
)

// Request is what a client asked. Each repeats the whole conversation, so a
// script needs no state: len(Results) says how far the client has got.
type Request struct {
	Protocol Protocol
	Header   http.Header
	Body     string
	// Tools names the tools on offer, and Results holds each tool result so far, as JSON.
	Tools, Results []string
}

// Reply is a script's answer.
type Reply struct {
	Text  string
	Calls []Call
	// Thinking comes signed, as each provider signs it, and the server refuses a later request that loses or moves it.
	Thinking string
	// ThinkingTokens come on top of OutputTokens. CacheRead and CacheWrite are parts of InputTokens.
	ThinkingTokens, CacheRead, CacheWrite int
	// IsCutOff and IsRefusal end the reply in the protocol's own words. IsBroken drops the connection half way through it.
	IsCutOff, IsRefusal, IsBroken bool
	// Status, if set, makes the reply an error with Text as its message, even if it is 200.
	Status int
	Header map[string]string
}

// Call is a tool call. Arguments that are a string are sent as they are.
type Call struct {
	Name      string
	Arguments any
}

// Object is a JSON object.
type Object = map[string]any

// Server answers with a script until its test ends.
type Server struct {
	URL    string
	script func(Request) Reply

	mu       sync.Mutex
	requests []Request
	limits   Limits
}

// Start starts a server. The script may be called from several goroutines at once.
func Start(t testing.TB, script func(Request) Reply) *Server {
	s := &Server{script: script}
	listener := httptest.NewServer(s)
	t.Cleanup(func() {
		listener.CloseClientConnections()
		listener.Close()
	})
	s.URL = listener.URL
	return s
}

// Requests returns every request for a reply so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodGet && strings.Contains(r.URL.Path, "/v1/models/") {
		s.describeModel(w, r)
		return
	}
	protocols := []Protocol{Anthropic, Responses, Chat, Gemini}
	known := slices.IndexFunc(protocols, func(p Protocol) bool { return strings.HasSuffix(r.URL.Path, string(p)) })
	data, _ := io.ReadAll(r.Body)
	var body Object
	if known < 0 || json.Unmarshal(data, &body) != nil {
		http.NotFound(w, r)
		return
	}
	request := Request{Protocol: protocols[known], Header: r.Header, Body: string(data)}
	request.read(body, "")
	s.mu.Lock()
	s.requests = append(s.requests, request)
	id, limits := len(s.requests), s.limits
	s.mu.Unlock()

	reply := Reply{Status: http.StatusBadRequest, Text: request.objection(body, limits)}
	if reply.Text == "" {
		reply = s.script(request)
	}
	if reply.IsBroken {
		w.Header().Set("Content-Length", "100")
		_, _ = io.WriteString(w, `{"id": "`)
		return
	}
	for name, value := range reply.Header {
		w.Header().Set(name, value)
	}
	whole, events := encoders[request.Protocol](reply, origin{fmt.Sprint(id), signature(request.parts()), body})
	if reply.Status != 0 || body["stream"] != true && !strings.Contains(r.URL.Path, ":stream") {
		w.Header().Set("Content-Type", "application/json")
		if reply.Status != 0 {
			w.WriteHeader(reply.Status)
			whole = failure(reply, request.Protocol)
		}
		_ = json.NewEncoder(w).Encode(whole)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		if kind, named := event["type"]; named {
			_, _ = fmt.Fprintf(w, "event: %s\n", kind)
		}
		_, _ = fmt.Fprintf(w, "data: %s\n\n", jsonText(event))
	}
	if request.Protocol == Chat {
		_, _ = io.WriteString(w, "data: [DONE]\n\n")
	}
}

// read finds the tools and the tool results, wherever the protocol nests them.
func (r *Request) read(value any, under string) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			r.read(item, under)
		}
	case Object:
		kind, _ := value["type"].(string)
		name, named := value["name"].(string)
		switch {
		case kind == "tool_result" || strings.HasSuffix(kind, "_call_output") || value["role"] == "tool" || value["functionResponse"] != nil:
			r.Results = append(r.Results, jsonText(value))
		case under == "tools" && named && value["tools"] == nil:
			r.Tools = append(r.Tools, name)
		default:
			for key, member := range value {
				if under == "tools" {
					key = under
				}
				r.read(member, key)
			}
		}
	}
}

func jsonText(value any) string {
	if text, isText := value.(string); isText {
		return text
	}
	data, _ := json.Marshal(value)
	return string(data)
}
