package taskgraph

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"github.com/detoks/detoks/lazy"
)

// parseTree turns YAML or JSON into nodes that know their line and column.
// JSON has a parser of its own because YAML rejects some of it, such as the
// surrogate pairs that most encoders write for an emoji.
func parseTree(name string, data []byte) (*yaml.Node, error) {
	if json.Valid(data) {
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		return (&jsonTree{decoder: decoder, data: data, line: 1, column: 1}).value()
	}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	var document yaml.Node
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, errEmpty
	} else if err != nil {
		if bad, isJSON := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(any))); isJSON && strings.HasSuffix(name, ".json") {
			return nil, Diagnostics{{Position{File: name, Line: 1 + bytes.Count(data[:bad.Offset], []byte("\n"))}, "not valid JSON: " + bad.Error()}}
		}
		return nil, syntaxError(name, err)
	}
	for {
		var extra yaml.Node
		if err := decoder.Decode(&extra); errors.Is(err, io.EOF) {
			return document.Content[0], nil
		} else if err != nil {
			return nil, syntaxError(name, err)
		}
		if !isNull(extra.Content[0]) {
			return nil, Diagnostics{{Position{name, extra.Line, extra.Column}, "a second YAML document starts here; the file may hold only one"}}
		}
	}
}

var errEmpty = errors.New("the file is empty")

var yamlErrorPrefix = lazy.Regexp(`^yaml: (?:line (\d+): )?`)

// syntaxError makes a Diagnostics of an error from the YAML library, which gives the line only as text.
func syntaxError(name string, err error) error {
	at, message := Position{File: name}, err.Error()
	if match := yamlErrorPrefix.FindStringSubmatch(message); match != nil {
		at.Line, _ = strconv.Atoi(match[1])
		at.Line = max(at.Line, 1)
		message = message[len(match[0]):]
	}
	switch message {
	case "found character that cannot start any token", "found a tab character that violates indentation":
		message += "; indent with spaces, not tabs, and quote text that starts with ` or @"
	case "mapping values are not allowed in this context":
		message += `; check the indentation, and quote text that holds ": "`
	}
	return Diagnostics{{at, "syntax error: " + message}}
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }

type jsonTree struct {
	decoder              *json.Decoder
	data                 []byte
	offset, line, column int
}

func (j *jsonTree) value() (*yaml.Node, error) {
	j.seekToken()
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: j.line, Column: j.column}
	token, err := j.decoder.Token()
	if err != nil {
		return nil, err
	}
	switch token := token.(type) {
	case nil:
		node.Tag = "!!null"
	case string:
		node.Tag, node.Value = "!!str", token
	case json.Delim:
		node.Kind = yaml.SequenceNode
		if token == '{' {
			node.Kind = yaml.MappingNode
		}
		for j.decoder.More() {
			child, err := j.value()
			if err != nil {
				return nil, err
			}
			node.Content = append(node.Content, child)
		}
		_, err = j.decoder.Token()
	default:
		node.Value = fmt.Sprint(token)
	}
	return node, err
}

// seekToken moves the line and column to the start of the next token.
func (j *jsonTree) seekToken() {
	end := int(j.decoder.InputOffset())
	end = len(j.data) - len(bytes.TrimLeft(j.data[end:], " \t\r\n,:"))
	for ; j.offset < end; j.offset++ {
		if b := j.data[j.offset]; b == '\n' {
			j.line, j.column = j.line+1, 1
		} else if utf8.RuneStart(b) {
			j.column++
		}
	}
}

// bangsIn finds each "! ". YAML reads one as an empty tag and leaves no trace of
// it, which would turn the command `! grep x` into its opposite.
func bangsIn(at Position, data []byte) map[Position]bool {
	if !bytes.Contains(data, []byte("! ")) {
		return nil
	}
	bangs := map[Position]bool{}
	for i, b := range data {
		if b == '!' && i+1 < len(data) && data[i+1] == ' ' {
			bangs[at] = true
		}
		if b == '\n' {
			at.Line, at.Column = at.Line+1, 1
		} else if utf8.RuneStart(b) {
			at.Column++
		}
	}
	return bangs
}
