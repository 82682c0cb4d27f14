package taskgraph

import (
	"encoding"
	"errors"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"gopkg.in/yaml.v3"
)

// Decoder reads YAML or JSON into structs, by their JSON tags, so that every mistake has its position.
// It reads graph files and detoks's configuration alike. A key that is left out or null keeps the value
// that it had, an entry of a map is replaced whole, and a single value stands for a list of one.
//
// The error of a type's UnmarshalText says what the value must be.
type Decoder struct {
	// Name is the file name that problems show.
	Name string
	// Visit, unless nil, is called after each key that was read without a problem, with a pointer to its value.
	Visit func(path []string, at Position, value any)

	path     []string
	problems Diagnostics
	names    suggester
	// allowance is what aliases may still expand to, in bytes.
	allowance int
	bangs     map[Position]bool
	// linesBefore is set when it reads a part of a file.
	linesBefore int
}

// Decode fills the struct that into points at. An empty file sets nothing. The error is a Diagnostics.
func (d *Decoder) Decode(data []byte, into any) error {
	root, err := d.parse(data)
	if errors.Is(err, errEmpty) {
		return nil
	} else if err != nil {
		return err
	}
	d.value(root, reflect.ValueOf(into).Elem(), "")
	return d.err()
}

// Report adds a problem that Visit has found.
func (d *Decoder) Report(at Position, format string, args ...any) {
	d.problems.add(at, format, args...)
}

func (d *Decoder) parse(data []byte) (*yaml.Node, error) {
	d.allowance, d.bangs = 8*len(data)+1<<20, bangsIn(Position{d.Name, d.linesBefore + 1, 1}, data)
	return parseTree(d.Name, data)
}

func (d *Decoder) err() error {
	if d.allowance < 0 {
		return Diagnostics{{Position{File: d.Name}, "YAML aliases expand this file to over 8 times its size; use a task with join: true for a shared list of dependencies"}}
	}
	return d.problems.Err()
}

func (d *Decoder) at(n *yaml.Node) Position {
	return Position{d.Name, d.linesBefore + n.Line, n.Column}
}

// keys holds a struct's keys, and the field of each.
type keys struct {
	names  []string
	fields map[string]int
}

var keysByType sync.Map

func keysOf(structure reflect.Type) *keys {
	if known, found := keysByType.Load(structure); found {
		return known.(*keys)
	}
	k := &keys{fields: map[string]int{}}
	for i := range structure.NumField() {
		if name, _, _ := strings.Cut(structure.Field(i).Tag.Get("json"), ","); name != "" {
			k.names, k.fields[name] = append(k.names, name), i
		}
	}
	keysByType.Store(structure, k)
	return k
}

// otherNames holds what other task runners call depends_on and run.
var otherNames = map[string][]string{
	"depends_on": {"needs", "deps", "depends", "dependencies", "after", "requires"},
	"run":        {"cmd", "cmds", "command", "script", "shell", "exec"},
}

func (d *Decoder) unknownKey(key *yaml.Node, known []string) {
	typed := key.Value
	for name, others := range otherNames {
		if slices.Contains(others, key.Value) && slices.Contains(known, name) {
			typed = name
		}
	}
	hint := d.names.suggest(typed, known)
	if hint == "" && d.Visit != nil {
		hint = "; the keys here are " + strings.Join(known, ", ")
	}
	d.Report(d.at(key), "unknown key %q%s", key.Value, hint)
}

// field reads one key of a struct.
func (d *Decoder) field(into reflect.Value, k *keys, key, value *yaml.Node) {
	if i, known := k.fields[key.Value]; known {
		d.member(key, value, into.Field(i))
	} else {
		d.unknownKey(key, k.names)
	}
}

func (d *Decoder) member(key, value *yaml.Node, into reflect.Value) {
	before := len(d.problems)
	d.path = append(d.path, key.Value)
	d.value(value, into, key.Value)
	if d.Visit != nil && len(d.problems) == before {
		d.Visit(d.path, d.at(key), into.Addr().Interface())
	}
	d.path = d.path[:len(d.path)-1]
}

func mappingName(key string) string {
	if key == "" {
		return "the file"
	}
	return strconv.Quote(key)
}

func (d *Decoder) value(n *yaml.Node, into reflect.Value, key string) {
	if isNull(n) && !d.bangs[d.at(n)] {
		return
	}
	kind := into.Kind()
	parser, parsesText := into.Addr().Interface().(encoding.TextUnmarshaler)
	switch {
	case parsesText && (kind != reflect.Slice || n.Kind == yaml.ScalarNode):
		if err := parser.UnmarshalText([]byte(d.text(n, key))); err != nil {
			d.Report(d.at(n), "%q must be %v, not %q", key, err, n.Value)
		}
	case kind == reflect.Pointer:
		if n.Kind != yaml.ScalarNode || n.Value != "" {
			into.Set(reflect.New(into.Type().Elem()))
			d.value(n, into.Elem(), key)
		}
	case kind == reflect.Struct:
		k := keysOf(into.Type())
		d.fields(n, mappingName(key), func(key, value *yaml.Node) { d.field(into, k, key, value) })
	case kind == reflect.Map:
		d.fields(n, mappingName(key), func(key, value *yaml.Node) { d.entry(into, key, value) })
	case kind == reflect.Slice:
		values, _ := d.list(n, key)
		into.Set(reflect.ValueOf(values).Convert(into.Type()))
	case kind == reflect.String:
		into.SetString(d.text(n, key))
	case kind == reflect.Bool:
		into.SetBool(d.flag(n, key))
	default:
		d.number(n, into, key)
	}
}

func (d *Decoder) entry(into reflect.Value, key, value *yaml.Node) {
	if into.IsNil() {
		into.Set(reflect.MakeMap(into.Type()))
	}
	entry := reflect.New(into.Type().Elem()).Elem()
	d.member(key, value, entry)
	into.SetMapIndex(reflect.ValueOf(key.Value), entry)
}

func (d *Decoder) number(n *yaml.Node, into reflect.Value, key string) {
	// YAML lets people write 100_000.
	text := strings.ReplaceAll(d.text(n, key), "_", "")
	if text == "" {
		return
	}
	if into.CanInt() {
		value, err := strconv.ParseInt(text, 10, 64)
		if err != nil || value < 0 {
			d.Report(d.at(n), "%q must be a whole number from 0, not %q", key, n.Value)
			return
		}
		into.SetInt(value)
		return
	}
	value, err := strconv.ParseFloat(text, 64)
	if err != nil || value < 0 || math.IsNaN(value) {
		d.Report(d.at(n), "%q must be a number from 0, not %q", key, n.Value)
		return
	}
	into.SetFloat(value)
}

// resolve follows an alias and charges the node against the allowance.
func (d *Decoder) resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	d.allowance -= 1 + len(n.Value) + len(n.Content)
	if d.allowance < 0 {
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}
	}
	return n
}

// fields visits each key of a mapping once, with those that `<<` merges in.
func (d *Decoder) fields(mapping *yaml.Node, what string, visit func(key, value *yaml.Node)) {
	seen := map[string]*yaml.Node{}
	for queue := []*yaml.Node{mapping}; len(queue) > 0; queue = queue[1:] {
		current := queue[0]
		if current.Kind != yaml.MappingNode {
			if !isNull(current) {
				d.Report(d.at(current), "%s must be a mapping", what)
			}
			continue
		}
		for i := 0; i+1 < len(current.Content); i += 2 {
			key, value := d.resolve(current.Content[i]), d.resolve(current.Content[i+1])
			switch first := seen[key.Value]; {
			case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
				for _, merged := range value.Content {
					queue = append(queue, d.resolve(merged))
				}
			case key.Tag == "!!merge":
				queue = append(queue, value)
			case first == nil:
				seen[key.Value] = key
				visit(key, value)
			case current == mapping:
				d.Report(d.at(key), "key %q is given twice; the first is on line %d", key.Value, first.Line)
			}
		}
	}
}

// text keeps a scalar as it was written, so that the id 2.10 is not 2.1.
func (d *Decoder) text(n *yaml.Node, key string) string {
	switch {
	case n.Kind != yaml.ScalarNode:
		d.Report(d.at(n), `%q must be text; quote it if it starts with [ or { or holds ": "`, key)
	case n.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(n.Tag, "!!"), d.bangs[d.at(n)]:
		d.Report(d.at(n), `YAML drops a leading "!"; quote the value of %q`, key)
	case !isNull(n):
		return n.Value
	}
	return ""
}

// list reads a list of text. A single value is a list of one.
func (d *Decoder) list(n *yaml.Node, key string) (values []string, places []Position) {
	items := n.Content
	if n.Kind != yaml.SequenceNode {
		items = []*yaml.Node{n}
	}
	for _, item := range items {
		item = d.resolve(item)
		if value := d.text(item, key); value != "" {
			values, places = append(values, value), append(places, d.at(item))
		}
	}
	return values, places
}

func (d *Decoder) flag(n *yaml.Node, key string) bool {
	switch strings.ToLower(d.text(n, key)) {
	case "true", "yes", "on":
		return true
	case "false", "no", "off", "":
	default:
		d.Report(d.at(n), "%q must be true or false, not %q", key, n.Value)
	}
	return false
}
