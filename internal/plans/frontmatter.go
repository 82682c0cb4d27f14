package plans

import (
	"fmt"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/detoks/detoks/lazy"
)

// frontMatter is the YAML between two "---" lines at the top of a Markdown file.
type frontMatter struct {
	// value holds the fields. Each is parsed by itself, since one that is not valid YAML, such as "assignee: @ann", is common.
	*value
	// written holds each field's lines, and invalid why it could not be parsed.
	written map[string]string
	invalid map[string]error
	// bodyStart is the offset of what follows.
	bodyStart int
}

var (
	frontMatterBlock = lazy.Regexp(`(?s)^\s*---[ \t]*\n(.*?\n)---[ \t]*(?:\n|$)`)
	fieldOpening     = lazy.Regexp(`(?m)^([A-Za-z_][\w-]*):`)
)

// readFrontMatter returns one with no fields if the text has none. The text starts on firstLine.
func readFrontMatter(text string, firstLine int) frontMatter {
	f := frontMatter{value: &value{kind: object}, written: map[string]string{}, invalid: map[string]error{}}
	block := frontMatterBlock.FindStringSubmatchIndex(text)
	if block == nil {
		return f
	}
	f.bodyStart = block[1]
	openings := fieldOpening.FindAllStringSubmatchIndex(text[:block[3]], -1)
	lines := lineCounter{text: text, line: firstLine}
	for n, opening := range openings {
		end := block[3]
		if n+1 < len(openings) {
			end = openings[n+1][0]
		}
		key, line := text[opening[2]:opening[3]], lines.at(opening[0])
		f.written[key] = text[opening[0]:end]
		field, err := parseField(f.written[key], opening[0], line)
		if err != nil {
			f.invalid[key] = fmt.Errorf("%q is not valid YAML: %w", key, err)
			field = &value{line: line, text: text[opening[1]:end]}
		}
		field.key, f.members = key, append(f.members, field)
	}
	return f
}

// parseField returns the value of a "key: value" that stands at an offset and a line of its file.
func parseField(field string, offset, firstLine int) (*value, error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(field), &document); err != nil {
		return nil, err
	}
	lines := slices.Collect(strings.Lines(field))
	offsets := []int{offset}
	for n, line := range lines {
		offsets = append(offsets, offsets[n]+len(line))
	}
	var convert func(node *yaml.Node) *value
	convert = func(node *yaml.Node) *value {
		n := min(node.Line, len(lines)) - 1
		v := &value{line: firstLine + n}
		switch {
		case node.Kind == yaml.MappingNode:
			v.kind = object
			for pair := range slices.Chunk(node.Content, 2) {
				member := convert(pair[1])
				member.key, v.members = pair[0].Value, append(v.members, member)
			}
		case node.Kind == yaml.SequenceNode:
			v.kind = array
			for _, element := range node.Content {
				v.members = append(v.members, convert(element))
			}
		case node.Tag != "!!null":
			v.text = node.Value
			if at, found := placeIn(lines[n], node); found {
				v.kind, v.start, v.end = plain, offsets[n]+at, offsets[n]+at+len(v.text)
			}
		}
		return v
	}
	if fields := convert(document.Content[0]); fields.kind == object {
		return fields.members[0], nil
	}
	return nil, fmt.Errorf("a space must follow the colon")
}

// placeIn returns the offset in its line of a scalar that is written as it reads, with or without quotes.
func placeIn(line string, node *yaml.Node) (offset int, found bool) {
	const furthest = 4 << 10
	column := node.Column
	if node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 {
		column++
	}
	for offset := range line[:min(len(line), furthest)] {
		column--
		if column == 0 {
			return offset, strings.HasPrefix(line[offset:], node.Value)
		}
	}
	return 0, false
}

// lineCounter gives the lines of offsets that are asked for in rising order.
type lineCounter struct {
	text         string
	offset, line int
}

func (c *lineCounter) at(offset int) int {
	c.line, c.offset = c.line+strings.Count(c.text[c.offset:offset], "\n"), offset
	return c.line
}
