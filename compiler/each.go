package compiler

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/detoks/detoks/shell"
	"github.com/detoks/detoks/splitter"
	"github.com/detoks/detoks/taskgraph"
)

// Each says what to do a request for. With neither Files nor Command, the request's own words decide.
type Each struct {
	// Files is a glob, and Command prints one item to a line.
	Files, Command string
	// IsBatched is set if a task may get several items.
	IsBatched bool
	// ToTheEnd leaves no step for after the items, as when each has a branch of its own.
	ToTheEnd bool
}

// chain is the steps that are done for the same items.
type chain struct {
	leader *step
	source taskgraph.ForEach
	// lister, unless nil, is the task whose output is the items.
	lister *taskgraph.Task
}

// findChains decides which steps are done for each item.
func findChains(steps []*step, request string, given Each, list *handedList) error {
	switch {
	case given.Files != "" || given.Command != "":
		chainAll(steps, given)
	case !strings.Contains(request, taskgraph.ItemMark): // pasted code would be taken for the mark
		chainSets(steps, request, list, given.ToTheEnd)
	}
	for i, s := range steps {
		if s.chain == nil {
			continue
		}
		// Two checks may overlap, and a repair follows its check alone.
		for _, earlier := range steps[max(0, i-window):i] {
			areChecks := s.is(taskgraph.Validate) && earlier.is(taskgraph.Validate)
			if earlier.chain == s.chain && !areChecks && len(s.repairs) == 0 {
				s.waitFor(earlier)
			}
		}
		for _, command := range []*string{&s.run, &s.check} {
			rewritten, err := shell.ReplaceMarks(*command, taskgraph.ItemMark, given.IsBatched)
			if err != nil {
				return fmt.Errorf("in `%s`, %w", *command, err)
			}
			*command = rewritten
		}
	}
	return nil
}

// HasStrayMark reports whether a text has {item} outside quotes and code, where it was probably meant for a fan-out's item.
func HasStrayMark(text string) bool {
	if !strings.Contains(text, taskgraph.ItemMark) {
		return false
	}
	return slices.ContainsFunc(splitter.Scan(text), func(w splitter.Word) bool {
		at := strings.Index(w.Raw, taskgraph.ItemMark)
		// key={item}, ${item}, {{item}} and <li>{item} are code, even with no backticks.
		return w.Kind == splitter.Path && at >= 0 && strings.TrimRight(text[:w.Start+at], "=${>") == text[:w.Start+at]
	})
}

// waitFor copies the list, which the parts of one clause share.
func (s *step) waitFor(earlier *step) { s.after = append(slices.Clip(s.after), earlier) }

// laterStep returns the phrase of a clause that adds an order which no item is to repeat, as "and update the changelog" does, or -1.
func laterStep(c *splitter.Clause) int {
	first := slices.IndexFunc(c.Phrases, (*splitter.Phrase).Asks)
	if first < 0 || c.Phrases[first].Sense == "run" || c.TypedCommand() != nil {
		return -1
	}
	return slices.IndexFunc(c.Phrases, func(p *splitter.Phrase) bool {
		isOfWhole := p.Verb.Has("ships", "digests") || p.Sense == "run" && !p.Words.Has("sure-backref")
		namesWhole := p.Object.First(1).Has("generic") && hasWholeWord(p.Object.First(3))
		isOrdered := p.Link == splitter.Then || p.Link == splitter.Finally
		isLater := isOrdered || p.TypedCommand() != nil || p.Mood == splitter.Command && (isOfWhole || namesWhole)
		return isLater && p.Start > c.Phrases[first].Start && !p.IsNote() && !namesItem(p.Words.String())
	})
}

func namesItem(text string) bool {
	return itemReference.MatchString(text) || strings.Contains(text, taskgraph.ItemMark)
}

// cutOffLaterSteps makes such orders clauses of their own. The splitter leaves them in place where one agent would do well with them.
func cutOffLaterSteps(clauses []splitter.Clause) (cut []splitter.Clause) {
	for _, c := range clauses {
		for len(c.Text) <= longestWithSet {
			at := laterStep(&c)
			if at < 0 || mayBePartOfWork(c.Phrases[at]) {
				break
			}
			work, rest := c.Part(c.Phrases[:at]), c.Part(c.Phrases[at:])
			work.Link, work.Connective, rest.Link, rest.Connective = c.Link, c.Connective, splitter.Then, "then"
			cut, c = append(cut, work), rest
		}
		cut = append(cut, c)
	}
	return cut
}

// mayBePartOfWork is true of "add a job that builds it and runs the tests".
func mayBePartOfWork(p *splitter.Phrase) bool {
	return p.MayBeContent || p.MayDescribe && p.Link != splitter.Then || p.Cut == splitter.Bare && !p.IsKorean
}

// chainAll does a request for the items that the user has named beside it.
func chainAll(steps []*step, given Each) {
	c := &chain{source: taskgraph.ForEach{Files: given.Files}}
	if given.Command != "" {
		c.lister = &taskgraph.Task{Type: taskgraph.Explore, Run: given.Command, Approval: IsRisky(given.Command)}
	}
	first := slices.IndexFunc(steps, func(s *step) bool { return s.namesOwnItem() || !s.isAboutWhole() && len(s.repairs) == 0 })
	if named := slices.IndexFunc(steps, (*step).namesOwnItem); named >= 0 {
		first = named
	}
	if first < 0 {
		first = 0
		steps[0].leaveToAgent()
	}
	c.add(steps[first])
	for i := first + 1; i < len(steps); i++ {
		s, follows := steps[i], steps[i-1].chain != nil
		switch {
		case given.ToTheEnd, s.namesOwnItem():
			c.add(s)
		case len(s.repairs) > 0:
			c.addIfRepairs(s)
		case follows && s.pointsAtItem():
			s.leaveToAgent()
			c.add(s)
		case follows && !s.isAboutWhole():
			c.add(s)
		}
	}
	c.includeRepairs(steps)
	for i, s := range steps {
		for _, earlier := range steps[max(0, i-window):i] {
			if earlier.chain != s.chain && len(s.repairs) == 0 {
				s.waitFor(earlier)
			}
		}
	}
}

// chainSets starts a chain at each step whose words name a set. A wrong one costs money, so few steps join it.
func chainSets(steps []*step, request string, list *handedList, toTheEnd bool) {
	if len(steps) > window {
		return
	}
	var c *chain
	var opening *set
	for i, s := range steps {
		if c != nil && toTheEnd {
			c.add(s)
			continue
		}
		follows := c != nil && steps[i-1].chain == c
		found := findSet(steps, i, request, list)
		// After "for each package", "add a test for each function" is a part of each package's work.
		isPart := follows && found != nil && found.rank() < opening.rank() && s.sharesLine(steps[i-1])
		switch {
		case found != nil && !isPart && found.isMeant(steps, i, request):
			c, opening = found.chainFor(s, steps[max(0, i-1)], request), found
			c.add(s)
			if found.isHanded {
				list = nil
			}
		case !follows:
		case len(s.repairs) > 0:
			c.addIfRepairs(s)
		case s.run == "" && s.pointsAtItem() && s.Link != splitter.Finally:
			c.add(s)
		case s.isAboutWhole():
		case s.Head.Block.Parent == opening.phrase.Block, (opening.leadsOn() || s.carriesOn(steps[i-1])) && s.sharesLine(steps[i-1]):
			c.add(s)
		}
		if c != nil {
			c.includeRepairs(steps[:i+1])
		}
	}
}

// carriesOn is true after a bare comma, a Korean 해서, or a step that only looks: "check it and patch what you find".
func (s *step) carriesOn(previous *step) bool {
	isUnlinked := s.Link == splitter.Unlinked && (!s.Head.IsKorean || strings.HasSuffix(previous.text, "서"))
	endsSeries := s.Link == splitter.And && previous.chain.leader != previous
	return isUnlinked || endsSeries || (previous.reads() || previous.is(taskgraph.Validate)) && !s.reads()
}

func (c *chain) add(s *step) {
	s.chain = c
	if c.leader == nil || s.index < c.leader.index {
		c.leader = s
	}
}

func (c *chain) addIfRepairs(s *step) {
	if slices.ContainsFunc(s.repairs, func(check *step) bool { return check.chain == c }) {
		c.add(s)
	}
}

// includeRepairs adds the checks of the chain's repairs, since a repair and its checks must have the same items.
func (c *chain) includeRepairs(steps []*step) {
	for _, s := range steps {
		c.addIfRepairs(s)
		for _, check := range s.repairs {
			if s.chain == c {
				c.add(check)
			}
		}
	}
}

func (s *step) namesOwnItem() bool {
	return strings.Contains(s.text, taskgraph.ItemMark) || shell.ReadsItems(s.run) || shell.ReadsItems(s.check)
}

// pointsAtItem is true of "test it" and "add a test for each", but not of "commit it".
func (s *step) pointsAtItem() bool {
	words := s.Head.Words
	// "Link them from the README" is one edit for all.
	isOfAll := (hasWholeWord(words) || len(s.files) > 0) && words.Find("sure-backref").String() == "them"
	return !s.gathers() && !isOfAll && (words.Has("sure-backref") || itemReference.MatchString(words.String()))
}

// gathers is true of a step that takes the work on all the items together.
func (s *step) gathers() bool {
	isDigest := s.Head.Verb.Has("digests") && s.Head.Lemma() != "give" && !s.changesCode()
	return isDigest || s.ships() || s.words.Has("gather", "git-place")
}

func (s *step) ships() bool { return s.Head.Verb.Has("ships", "outward") && !s.changesCode() }

// isAboutWhole is true of "run the tests", "commit" and "update CHANGELOG.md".
func (s *step) isAboutWhole() bool {
	if s.pointsAtItem() {
		return false
	}
	runsChecks := s.is(taskgraph.Validate) && s.Head.Sense == "run"
	isCommand := s.run != "" || s.TypedCommand() != nil || s.is(taskgraph.Execute) || runsChecks
	// "Add an index.ts" may be for each folder, but "update index.ts" is one file.
	namesOneFile := len(s.files) > 0 && !s.Head.Object.First(1).Has("indefinite")
	return isCommand || s.gathers() || hasWholeWord(s.Head.Words) || namesOneFile
}

func hasWholeWord(words splitter.Words) bool {
	return slices.ContainsFunc(words, func(w splitter.Word) bool { return wholeWords.has(w.Stem) || wholeWords.has(w.Text) })
}

// leaveToAgent takes away a project command, which knows nothing of items: "lint it" is not "make lint".
func (s *step) leaveToAgent() {
	if s.runsProjectCommand {
		s.run = ""
	}
}

// fanOut gives a step's task its items. It returns the task that lists them, if that has to come first.
func (s *step) fanOut(t *taskgraph.Task) []taskgraph.Task {
	c := s.chain
	if c.leader != s {
		t.ForEach = &taskgraph.ForEach{With: c.leader.id}
		return nil
	}
	t.ForEach = new(c.source)
	if c.lister == nil {
		return nil
	}
	lister := *c.lister
	lister.ID, lister.DependsOn, lister.Guessed, lister.Why = s.id+".list", slices.Clone(t.DependsOn), slices.Clone(t.Guessed), maps.Clone(t.Why)
	t.ForEach.Lines = lister.ID
	return []taskgraph.Task{lister}
}
