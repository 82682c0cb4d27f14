package view

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// dialect is how one diagram language writes a graph. Nodes are numbered, so that no id has to be a name in it.
type dialect struct {
	head, stage, node, stageEnd, edge, guessedEdge, end string
	escape                                              func(string) string
}

var dialects = map[string]dialect{
	"mermaid": {
		head: "flowchart LR\n", stage: "  subgraph stage%[1]d [\"Stage %[1]d\"]\n", node: "    n%d[\"%s<br>%s\"]\n", stageEnd: "  end\n",
		edge: "  n%d --> n%d\n", guessedEdge: "  n%d -.-> n%d\n",
		// Mermaid reads HTML, Markdown, math and directives in a label, so every mark is written as its number.
		escape: func(text string) string {
			var escaped strings.Builder
			for _, r := range text {
				if r >= utf8.RuneSelf || r == ' ' || r == ',' || unicode.IsLetter(r) || unicode.IsDigit(r) {
					escaped.WriteRune(r)
				} else {
					fmt.Fprintf(&escaped, "#%d;", r)
				}
			}
			return escaped.String()
		},
	},
	"dot": {
		head: "digraph detoks {\n  rankdir=LR\n  node [shape=box, style=rounded]\n", stage: "  subgraph stage%d {\n    rank=same\n", node: "    n%d [label=\"%s\\n%s\"]\n", stageEnd: "  }\n",
		edge: "  n%d -> n%d\n", guessedEdge: "  n%d -> n%d [style=dashed]\n", end: "}\n",
		escape: strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;").Replace,
	},
}

// WriteDiagram writes the graph for "mermaid" or "dot". An edge that only keeps the written order is dashed.
func (in *Inspection) WriteDiagram(w io.Writer, language string) error {
	in = in.Folded()
	d, out, numbers := dialects[language], bufio.NewWriter(w), map[string]int{}
	_, _ = out.WriteString(d.head)
	for stage, nodes := range in.shown.Stages {
		_, _ = fmt.Fprintf(out, d.stage, stage)
		for _, i := range nodes {
			t := in.task(i)
			numbers[t.ID] = len(numbers)
			_, _ = fmt.Fprintf(out, d.node, numbers[t.ID], d.escape(oneLine(t.ID, 40)+" · "+cmp.Or(string(t.Type), "join")), d.escape(t.caption(60)))
		}
		_, _ = out.WriteString(d.stageEnd)
	}
	for _, i := range slices.Sorted(slices.Values(in.shown.Order)) {
		t := in.task(i)
		for _, dep := range t.DependsOn {
			edge := d.edge
			if slices.Contains(t.Guessed, dep) {
				edge = d.guessedEdge
			}
			_, _ = fmt.Fprintf(out, edge, numbers[dep], numbers[t.ID])
		}
	}
	_, _ = out.WriteString(d.end)
	return out.Flush()
}
