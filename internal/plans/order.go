package plans

import (
	"fmt"
	"slices"
	"strings"

	"github.com/detoks/detoks/compiler"
	"github.com/detoks/detoks/internal/textfile"
	"github.com/detoks/detoks/lazy"
	"github.com/detoks/detoks/splitter"
)

func (m *markdown) orderItems() {
	leaves := leavesOf(m.items)
	marked := slices.ContainsFunc(leaves, func(it *item) bool { return it.parallel })
	switch waves := m.readWaves(); {
	case waves != nil:
		m.followWaves(leaves, waves)
	case m.Format == Checklist && !marked && !m.statesOrder():
		m.infer(leaves)
	default:
		m.followFile(leaves)
		if !marked && m.Format != SpecKit && m.Format != Checklist {
			markAsGuessed(leaves)
		}
	}
	for _, d := range m.drafts {
		m.declare(d.item, m.referencesOf(d))
	}
}

// markAsGuessed is for a format whose tool runs items in file order, and which has no way to say more.
func markAsGuessed(items []*item) {
	for _, it := range items {
		for n := range it.needs {
			it.needs[n].guessed = true
		}
	}
}

// followFile runs items in file order, and neighbours that are marked parallel together.
func (m *markdown) followFile(leaves []*item) {
	var segments [][]*item
	follows, start := m.proseOrder(), 0
	for i, it := range leaves {
		previous := leaves[max(0, i-1)]
		if i > 0 && it.parallel && previous.parallel && it.heading.number == previous.heading.number && it.parent == previous.parent && follows[it].after < start {
			segments[len(segments)-1] = append(segments[len(segments)-1], it)
		} else {
			segments, start = append(segments, []*item{it}), it.line
		}
	}
	m.chain(segments, func(it, previous *item) (int, string) {
		switch {
		case it.heading.phase != previous.heading.phase && it.heading.phase != nil:
			return it.heading.phase.number, fmt.Sprintf("%q comes after what is above it", textfile.Clip(it.heading.phase.text, 40))
		case it.parallel && previous.parallel && follows[it].after >= previous.line:
			return follows[it].line, "the plan's prose puts it later"
		}
		return it.line, "it is next in the file"
	})
}

// statesOrder reports whether a checklist says in words that its order matters.
func (m *markdown) statesOrder() bool {
	says := func(text string) bool {
		words := splitter.Scan(textfile.Clip(text, 400))
		return words.Has("in-order") && !words.Has("any-order")
	}
	return slices.ContainsFunc(m.notes, says) || slices.ContainsFunc(m.lines, func(l line) bool { return l.level > 0 && says(l.text) }) ||
		slices.ContainsFunc(m.drafts, func(d *draft) bool { return statedDependency.MatchString(d.Title + "\n" + d.Details) })
}

// infer leaves a checklist's order to the request compiler, phase by phase.
func (m *markdown) infer(leaves []*item) {
	var ends []*item
	for segment, members := range byPhase(leaves) {
		for _, it := range members {
			it.segment = segment
		}
		var starts []*item
		awaited := map[*item]bool{}
		for i, edges := range compiler.Order(forCompiler(members)) {
			if len(edges) == 0 {
				starts = append(starts, members[i])
			}
			for _, e := range edges {
				awaited[members[e.On]] = true
				m.wait(members[i], members[e.On], members[i].line, e.Why)
				members[i].needs[len(members[i].needs)-1].guessed = e.Guessed
			}
		}
		m.waitAll(starts, ends, func(it *item) (int, string) {
			return it.heading.number, fmt.Sprintf("%q comes after what is above it", textfile.Clip(it.heading.text, 40))
		})
		ends = slices.DeleteFunc(slices.Clone(members), func(it *item) bool { return awaited[it] })
	}
}

const numberID = `\d+(?:\.\d+)*`

var (
	dependsCue       = lazy.Regexp(`(?i)(?:\b|_)(depends(?: on)?|dependent on|depend on|blocked by|dependenc(?:y|ies)|deps|prerequisites?|requires|needs|after)[*_]*:?[*_]*\s*(?:tasks?\s+)?|(依赖于?|依存|의존)[:：]?\s*`)
	statedDependency = lazy.Regexp(`(?im)(?:[(\[_,;—-]|^)\s*(?:depends on|blocked by|(?:after|needs|requires) (?:task |item |#)?\d+[),.])`)
	// A list of ids may hold ranges, and a remark after each: "T012 (the model), T014-T016".
	listedTID    = lazy.Regexp("^[*`]*(" + specKitID + `)\b(?:\s*(?:[-–~]|to|through)\s*(` + specKitID + `|\d+)\b)?[*` + "`" + `]*(?:\s*\([^()]{0,60}\))?(?:[\s,&+/、，]|and\b)*`)
	listedNumber = lazy.Regexp(`^(?i:tasks?\s+)?(` + numberID + `)(?:\s*[-–~]\s*(` + numberID + `))?(?:\s*(?:[,&、，]|and\b)\s*|\s*$|[)_*;:）]|\.(?:\s|$)|\s*\()`)
	anyTIDs      = lazy.Regexp(`\b(` + specKitID + `)\b(?:\s*[-–~]\s*(` + specKitID + `)\b)?`)
	proseCue     = lazy.Regexp(`(?i)\b(?:(before|blocks?|then|precedes?)|(after|depends? on|requires?|needs?|blocked by))\b|(→|->)`)
)

// referencesOf reads "(depends on T012, T013)" and "_Depends: 1.2_". "_Requirements: 1.2_" cites no task.
func (m *markdown) referencesOf(d *draft) []reference {
	var references []reference
	listed := listedNumber
	if m.Format == SpecKit {
		listed = listedTID
	}
	for _, l := range append([]*line{d.entry.line}, d.details...) {
		for _, cue := range dependsCue.FindAllStringSubmatchIndex(l.text, -1) {
			word := strings.ToLower(strings.TrimLeft(l.text[cue[0]:cue[1]], "_"))
			// "after 3 retries" and "requires 1.2" are about other things unless a task is named.
			loose := strings.HasPrefix(word, "after") || strings.HasPrefix(word, "requires") || strings.HasPrefix(word, "needs")
			if l.hidden || loose && m.Format != SpecKit && !strings.Contains(word, "task") {
				continue
			}
			// A checklist's ids are only places, so its numbers may mean something else.
			loose = loose || m.Format == Checklist
			for rest := l.text[cue[1]:]; ; {
				match := listed.FindStringSubmatch(rest)
				if match == nil {
					break
				}
				for _, id := range m.span(match[1], match[2], d.item.line) {
					if other := m.find(id, d.item.line); loose && (other == nil || other.line > d.item.line && !(other.parallel && d.item.parallel)) {
						m.warn(l.number, "%q is not read as a dependency, since no such task comes before %s", strings.TrimSpace(word)+" "+id, d.ID)
					} else {
						references = append(references, reference{id, l.number})
					}
				}
				rest = rest[len(match[0]):]
				if strings.HasSuffix(match[0], "(") {
					break
				}
			}
		}
	}
	return references
}

// span returns the ids from one to another in file order, or just the two if they make no range.
func (m *markdown) span(first, last string, line int) []string {
	if last == "" {
		return []string{first}
	}
	if first[0] == 'T' && last[0] != 'T' {
		last = first[:max(1, len(first)-len(last))] + last // T012-14
	}
	from, to := m.find(first, line), m.find(last, line)
	if from == nil || to == nil || from.line > to.line {
		return []string{first, last}
	}
	const widest = 500
	start, _ := slices.BinarySearchFunc(m.drafts, from.line, func(d *draft, line int) int { return d.item.line - line })
	ids := []string{}
	for _, d := range m.drafts[start:] {
		if d.item.line >= to.line || len(ids) == widest {
			break
		}
		ids = append(ids, d.ID)
	}
	return append(ids, to.ID)
}

// proseEdge says that the prose on a line puts an item after the one on another line.
type proseEdge struct{ after, line int }

// proseOrder reads "Models (T010-T013) before services (T014-T018)". Such prose
// is often stale, so it can only part items that are marked parallel.
func (m *markdown) proseOrder() map[*item]proseEdge {
	follows := map[*item]proseEdge{}
	named := func(text string, line int) (items []*item) {
		for _, match := range anyTIDs.FindAllStringSubmatch(text, 20) {
			for _, id := range m.span(match[1], match[2], line) {
				if it := m.find(id, line); it != nil {
					items = append(items, it)
				}
			}
		}
		return items
	}
	for _, l := range m.prose {
		text := textfile.Clip(l.text, 1000)
		for _, cue := range proseCue.FindAllStringSubmatchIndex(text, 10) {
			earlier, later := named(text[:cue[0]], l.number), named(text[cue[1]:], l.number)
			if cue[4] >= 0 {
				earlier, later = later, earlier
			}
			slices.SortFunc(earlier, func(a, b *item) int { return a.line - b.line })
			for _, it := range later {
				above, _ := slices.BinarySearchFunc(earlier, it.line, func(other *item, line int) int { return other.line - line })
				if above > 0 && earlier[above-1].line > follows[it].after {
					follows[it] = proseEdge{earlier[above-1].line, l.number}
				}
			}
		}
	}
	return follows
}

// byPhase cuts items into runs that have the same phase.
func byPhase(items []*item) (phases [][]*item) {
	start := 0
	for n := range items {
		if n+1 == len(items) || items[n+1].heading.phase != items[n].heading.phase {
			phases, start = append(phases, items[start:n+1]), n+1
		}
	}
	return phases
}
