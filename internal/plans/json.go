package plans

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// value is JSON that knows its place in the file, and keeps numbers as written: 4.10 is not 4.1.
// A nil *value is one that is absent.
type value struct {
	line, start, end int
	// text is a string's or a number's, and key the name under which an object holds the value.
	text, key string
	kind      byte
	members   []*value
}

// The kinds of value that matter.
const (
	object  = '{'
	array   = '['
	textual = '"'
	// plain is a YAML scalar whose place is known.
	plain = 'p'
)

func isJSON(text string) bool { return strings.HasPrefix(strings.TrimSpace(text), "{") }

type jsonReader struct {
	*json.Decoder
	source       string
	offset, line int
}

func parseJSON(source string, firstLine int) (*value, error) {
	// This also bounds the depth.
	if err := json.Unmarshal([]byte(source), new(json.RawMessage)); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, fmt.Errorf("line %d: %w", firstLine+strings.Count(source[:syntax.Offset], "\n"), err)
		}
		return nil, err
	}
	r := jsonReader{Decoder: json.NewDecoder(strings.NewReader(source)), source: source, line: firstLine}
	r.UseNumber()
	return r.value(), nil
}

// value ignores errors, since the text is known to be valid.
func (r *jsonReader) value() *value {
	start := len(r.source) - len(strings.TrimLeft(r.source[r.InputOffset():], " \t\r\n,:"))
	r.line, r.offset = r.line+strings.Count(r.source[r.offset:start], "\n"), start
	v := &value{line: r.line, start: start, kind: r.source[start]}
	token, _ := r.Token()
	if _, nested := token.(json.Delim); !nested && token != nil {
		v.text = fmt.Sprint(token)
	} else if nested {
		for r.More() {
			key := ""
			if v.kind == object {
				key = r.value().text
			}
			member := r.value()
			member.key, v.members = key, append(v.members, member)
		}
		_, _ = r.Token()
	}
	v.end = int(r.InputOffset())
	return v
}

func (v *value) get(key string) *value {
	if v != nil && v.kind == object {
		for _, member := range v.members {
			if member.key == key {
				return member
			}
		}
	}
	return nil
}

func (v *value) elements() []*value {
	if v == nil || v.kind != array {
		return nil
	}
	return v.members
}

func (v *value) String() string {
	if v == nil {
		return ""
	}
	return strings.TrimSpace(v.text)
}
