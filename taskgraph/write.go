package taskgraph

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode"

	"gopkg.in/yaml.v3"

	"github.com/detoks/detoks/lazy"
)

// Format is a syntax for the graph file.
type Format string

// The formats that Write and Encode know.
const (
	YAML Format = "yaml"
	JSON Format = "json"
)

var terminalControl = lazy.Regexp(`[\x{7f}-\x{9f}]`)

// Write prints a valid graph with its stages. Read gives the same graph back.
func Write(w io.Writer, g *Graph, format Format) error {
	stages, err := ParallelClassifier{}.Stages(g)
	if err != nil {
		return err
	}
	return Encode(w, struct {
		Version int `json:"version"`
		*Graph
		Stages [][]string `json:"stages"`
	}{Version, g, stages}, format)
}

// MarshalJSON is json.Marshal for people: && and < stay as they are, and what
// a terminal would obey is escaped.
func MarshalJSON(value any) ([]byte, error) {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	data := bytes.TrimSpace(buffer.Bytes())
	if bytes.IndexByte(data, 0x7f) >= 0 || bytes.IndexByte(data, 0xc2) >= 0 {
		data = terminalControl.ReplaceAllFunc(data, func(control []byte) []byte {
			return fmt.Appendf(nil, `\u%04x`, []rune(string(control))[0])
		})
	}
	return data, err
}

// Encode prints a struct with JSON tags in the style of the graph file.
func Encode(w io.Writer, value any, format Format) error {
	data, err := MarshalJSON(value)
	if err != nil {
		return err
	}
	if format == JSON {
		var indented bytes.Buffer
		if err := json.Indent(&indented, append(data, '\n'), "", "  "); err != nil {
			return err
		}
		_, err := indented.WriteTo(w)
		return err
	}
	root, err := parseTree("", data)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	for i := 0; i < len(root.Content); i += 2 {
		if err := writeField(out, root.Content[i], root.Content[i+1]); err != nil {
			return err
		}
	}
	return out.Flush()
}

// writeField encodes the items of a list one by one, since the YAML encoder
// keeps every event of a document in memory.
func writeField(out *bufio.Writer, key, value *yaml.Node) error {
	if value.Kind != yaml.SequenceNode || len(value.Content) == 0 {
		style(value)
		return writeNode(out, "", &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{key, value}})
	}
	_, _ = out.WriteString(key.Value + ":\n")
	for _, item := range value.Content {
		style(item)
		if err := writeNode(out, "  ", &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{item}}); err != nil {
			return err
		}
	}
	return nil
}

// writeNode leaves write errors to the caller's Flush.
func writeNode(out *bufio.Writer, indent string, node *yaml.Node) error {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(node); err != nil {
		return err
	}
	for line := range strings.Lines(text.String()) {
		if line != "\n" {
			_, _ = out.WriteString(indent)
		}
		_, _ = out.WriteString(line)
	}
	return nil
}

func style(n *yaml.Node) {
	if n.Kind == yaml.SequenceNode && (len(n.Content) == 0 || n.Content[0].Kind == yaml.ScalarNode) {
		n.Style = yaml.FlowStyle
	}
	if n.Tag == "!!str" && needsEscapes(n.Value) {
		n.Style = yaml.DoubleQuotedStyle
	}
	for _, child := range n.Content {
		style(child)
	}
}

// needsEscapes finds text that the encoder's other styles would not give back unchanged.
func needsEscapes(text string) bool {
	return text != strings.TrimSpace(text) || text == "<<" ||
		strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) })
}
