package compiler

import (
	"slices"
	"strconv"

	"github.com/detoks/detoks/classifier"
	"github.com/detoks/detoks/splitter"
	"github.com/detoks/detoks/taskgraph"
)

// retype lets a step's other words and its neighbours overrule its verb: among
// commands to a server, "stop the primary" is no edit. It never lifts a gate.
func retype(steps []*step, advice adviser) {
	types := make([]taskgraph.Type, len(steps))
	for i := range steps {
		types[i] = advice.likeliest(steps, i)
	}
	for i, s := range steps {
		// A fix stays an edit, even in a document, and asking how to go about a thing stays a plan.
		settled := s.Sense == "fix" && types[i] == taskgraph.Document || s.Type == taskgraph.Planning && s.Main.Has("how-to")
		if types[i] != s.Type && !settled && s.run == "" && !needsApproval(s) {
			s.Result = classifier.Result{Type: types[i], By: s.By, With: s.Object[:min(len(s.Object), 6)].String(), Guess: true}
		}
	}
}

var typedClasses = []string{"runtime", "docs", "tests", "checks", "plan", "holds", "purpose", "listing", "release", "artifact", "where", "why"}

func typeFeatures(steps []*step, i int, add func(string)) {
	const mostWords = 24
	s := steps[i]
	features := []string{"always", "sense " + s.Sense, "mood " + strconv.Itoa(int(s.Mood)), "link " + strconv.Itoa(int(s.link))}
	if len(s.Verb) > 0 {
		features = append(features, "verb "+s.Verb[0].Stem)
	}
	if i > 0 {
		features = append(features, "after "+string(steps[i-1].Type))
	}
	if i+1 < len(steps) {
		features = append(features, "before "+string(steps[i+1].Type))
	}
	main := s.Main[:min(len(s.Main), mostWords)]
	for name, words := range map[string]splitter.Words{"word ": main, "object ": s.Object[:min(len(s.Object), mostWords)]} {
		for n := range words {
			if w := &words[n]; w.Kind == splitter.Plain {
				features = append(features, name+w.Stem)
			} else if classifier.IsDocument(w) {
				features = append(features, name+"(a document)")
			} else if w.IsLiteral() {
				features = append(features, name+"(a name)")
			}
		}
	}
	for _, class := range typedClasses {
		if main.Has(class) {
			features = append(features, "has "+class, "has "+class+" "+s.Sense)
		}
	}
	slices.Sort(features)
	for _, feature := range slices.Compact(features) {
		add(feature)
	}
}
