package plans

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// wave is where Kiro's "Task Dependency Graph" puts a task.
type wave struct{ number, line int }

// readWaves returns nil if the plan has none. Several graphs run one after another.
func (m *markdown) readWaves() map[*item]wave {
	var waves map[*item]wave
	number := 0
	for _, f := range m.fences {
		if !strings.Contains(f.text, `"waves"`) {
			continue
		}
		root, err := parseJSON(f.text, f.line+1)
		if err != nil {
			m.warn(f.line, "these waves are not valid JSON (%v), so their tasks run in file order", err)
			continue
		}
		for _, w := range root.get("waves").elements() {
			number++
			for _, id := range cmp.Or(w.get("tasks"), w.get("taskIds"), w.get("task_ids"), w).elements() {
				if waves == nil {
					waves = map[*item]wave{}
				}
				m.place(waves, reference{cmp.Or(id.get("id"), id).text, id.line}, number)
			}
		}
	}
	return waves
}

func (m *markdown) place(waves map[*item]wave, r reference, number int) {
	// A graph may stand above its tasks or below them.
	it := m.find(r.id, r.line)
	if it == nil {
		m.unknown(r, "a wave names")
		return
	}
	if earlier, twice := waves[it]; twice {
		m.warn(r.line, "%s is in a wave on line %d already; the later wave holds", it.ID, earlier.line)
	}
	waves[it] = wave{number, r.line}
}

// followWaves runs wave after wave. A task that none names, such as a checkpoint,
// runs alone once everything above it in the file has, and before any later wave.
func (m *markdown) followWaves(leaves []*item, waves map[*item]wave) {
	type slot struct{ wave, part int }
	slots, parts, latest := map[*item]slot{}, map[int]int{}, 0
	lines := map[*item]int{}
	// A wave that names a group stands for its tasks, which keep their own order.
	previousIn := map[*item]*item{}
	for _, it := range leaves {
		listed := it
		for listed.parent != nil && waves[listed].number == 0 {
			listed = listed.parent
		}
		w := waves[listed]
		if w.number == 0 {
			slots[it] = slot{latest, parts[latest] + 1}
			parts[latest] += 2
			continue
		}
		slots[it], lines[it], latest = slot{w.number, parts[w.number]}, w.line, max(latest, w.number)
		if previous := previousIn[listed]; previous != nil {
			m.wait(it, previous, it.line, "it is next in "+listed.ID)
		}
		previousIn[listed] = it
	}
	sorted := slices.Clone(leaves)
	slices.SortStableFunc(sorted, func(a, b *item) int { return cmp.Or(slots[a].wave-slots[b].wave, slots[a].part-slots[b].part) })
	var segments [][]*item
	for i, it := range sorted {
		if i == 0 || slots[it] != slots[sorted[i-1]] {
			segments = append(segments, nil)
		}
		segments[len(segments)-1] = append(segments[len(segments)-1], it)
	}
	m.chain(segments, func(it, previous *item) (int, string) {
		switch {
		case lines[it] == 0:
			return it.line, "it is in no wave, so it follows what is above it"
		case lines[previous] == 0:
			return previous.line, fmt.Sprintf("%s is in no wave, so it runs alone", previous.ID)
		}
		return lines[it], "it is in the next wave"
	})
}
