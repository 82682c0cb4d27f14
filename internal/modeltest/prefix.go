package modeltest

import (
	"encoding/json"
	"slices"
	"strings"
)

// parts returns a request in the order in which a provider caches it: tools, system text, then each message.
func (r Request) parts() (parts []any) {
	var body Object
	_ = json.Unmarshal([]byte(r.Body), &body) // the server has read it once
	for _, key := range []string{"tools", "system", "instructions", "systemInstruction"} {
		if body[key] != nil {
			parts = append(parts, body[key])
		}
	}
	for _, key := range []string{"messages", "input", "contents"} {
		messages, _ := body[key].([]any)
		parts = append(parts, messages...)
	}
	return parts
}

// Since returns the request with only the Results that follow the last message which holds the words.
func (r Request) Since(words string) Request {
	parts := r.parts()
	for n, part := range slices.Backward(parts) {
		if strings.Contains(jsonText(part), words) {
			var later Request
			later.read(parts[n+1:], "")
			r.Results = later.Results
			break
		}
	}
	return r
}

// asCached leaves out what the model never sees, and writes a message's text in one way.
func asCached(value any) any {
	switch value := value.(type) {
	case []any:
		for n := range value {
			value[n] = asCached(value[n])
		}
	case Object:
		delete(value, "cache_control")
		if value["type"] == "message" {
			delete(value, "id")
		}
		if text, isText := value["content"].(string); isText && value["role"] != nil {
			value["content"] = []any{Object{"type": "text", "text": text}}
		}
		for key := range value {
			value[key] = asCached(value[key])
		}
	}
	return value
}

// Uncached returns, for each request, how many of its bytes no earlier request's prefix covers, and the sum of all bytes.
func Uncached(requests []Request) (each []int, sent int) {
	var earlier []string
	for _, r := range requests {
		text, covered := jsonText(asCached(r.parts())), 0
		for _, other := range earlier {
			same := 0
			for same < min(len(text), len(other)) && text[same] == other[same] {
				same++
			}
			covered = max(covered, same)
		}
		earlier, each, sent = append(earlier, text), append(each, len(text)-covered), sent+len(text)
	}
	return each, sent
}

// Read is the call with which a coding agent of the request's protocol reads a file.
func (r Request) Read(path string) Call {
	return map[Protocol]Call{
		Anthropic: {"Read", Object{"file_path": path}},
		Gemini:    {"read_file", Object{"file_path": path}},
		Chat:      {"read", Object{"filePath": path}},
		Responses: r.Shell("cat " + path),
	}[r.Protocol]
}
