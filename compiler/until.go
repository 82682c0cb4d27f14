package compiler

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/detoks/detoks/classifier"
	"github.com/detoks/detoks/splitter"
	"github.com/detoks/detoks/taskgraph"
)

// This file reads "fix them until they pass" as a check and a repair with several rounds.

var (
	// untilGreen has what comes before the goal, the goal's subject, and what it says of that.
	untilGreen = regexp.MustCompile(`(?is)^(.*?)[ ,]*\b(?:until|till?)\s+(.{0,80}?)\s*(?:\b(?:all|finally)\s+)?(` +
		`\b(?:pass(?:es)?|succeeds?|compiles|builds|(?:exits|returns) (?:with )?(?:code )?(?:0|zero)|(?:stops?|no longer) fail\w*|(?:are|is) gone)|` +
		`\b(?:there (?:are|is) )?(?:none|nothing|no (?:more )?(?:fail|error|warning)\w*)(?: (?:are |is )?left| remains?| fails)?|` +
		`(?:['’]s|['’]re|\b(?:is|are|go|goes|turns?|comes? back))?\s*(?:all )?\b(?:green|clean|passing))` +
		`(?: again| cleanly)?(?:(?:,|,? but|,? without| \(| at most| up to).*)?[.!]*$`)
	// A goal may also come first.
	untilFirst, whileFirst = regexp.MustCompile(`(?is)^(until [^,]+), (.+?)[.!]*$`), regexp.MustCompile(`(?is)^(?:while|as long as) ([^,]+?) (?:still )?(?:fails?|(?:is|are) (?:failing|red)), (.+?)[.!]*$`)
	mostRounds             = regexp.MustCompile(`(?i)\b(?:at most|up to|max(?:imum)?|no more than) ([1-9]\d?) (?:times|rounds|tries|attempts)`)
	// makesPass is one edit, whose check is its subject.
	makesPass          = regexp.MustCompile(`(?i)^(?:please )?(?:make|get) (.{1,80}?) (?:to )?(?:pass|passing|green)(?: again)?[.!]*$`)
	untilGreenInKorean = regexp.MustCompile(`^(?:(\S+?)[이가]? )?(?:(?:다|모두|전부) )?(?:통과|성공)[할될] ?때까지 (?:(?:계속|반복해서) )*(?:고[쳐치]|수정|반복)\S*(?: ?(?:줘|주세요))?[.!]*$`)

	// keepsGoing ends the words before a goal, and has the work that comes first.
	keepsGoing = regexp.MustCompile(`(?is)^(?:(.+?)(?:,? and|,? then|[,;]) )?(?:just |please )?` +
		`(?:(?:keep(?: on)?|continue) (?:fixing|going|iterating|trying|working|debugging|at it)|iterate|repeat|loop|continue|don['’]?t stop|do not stop)` +
		`(?: (?:on )?(?:it|them|that|things|(?:the )?(?:failures|errors|tests|code)))?$`)
	// fixesFailures asks for nothing that a passing check would leave undone.
	fixesFailures = regexp.MustCompile(`(?i)^(?:please )?(?:fix|debug|repair)(?: (?:it|them|that|things|whatever|what|anything|everything|all|any|the|my|our|` +
		`failing|broken|remaining|fails|breaks|tests?|failures?|errors?|warnings?|issues?|lint|linter|build|code))*$`)
	describesCode = regexp.MustCompile(`(?i)\b(that|which|so|should|to|loop|retr\w+|poll\w*|wait\w*|block\w*|disable|skip|hide)\b`)
	anySubject    = regexp.MustCompile(`(?i)^(it|they|that|this|those|these|everything|things|all|both|we|ci|all of them)?$`)
	namedCommand  = regexp.MustCompile(`(?i)^(?:(?:all|the|my|our|whole|full|of) )*(?:(tests?|(?:test )?suite|테스트)|(lint(?:er|ing)?|린트)|(build|code|project|빌드))$`)
)

// findLoops runs after findRepairs, which has linked some of these already.
func findLoops(steps []*step, project Commands) []*step {
	var kept []*step
	for _, s := range steps {
		if goal := makesPass.FindStringSubmatch(s.text); goal != nil && s.changesCode() && !s.narrowed && !anySubject.MatchString(goal[1]) {
			s.check = s.checkFor(goal[1], project).run
		}
		work, subject, isLoop := s.loop()
		if !isLoop {
			kept = append(kept, s)
			continue
		}
		if work != "" {
			kept = append(kept, s.splitOff(work, project))
		}
		s.Type, s.run, s.rounds = taskgraph.Modify, "", taskgraph.UntilRounds
		if most := mostRounds.FindStringSubmatch(s.text); most != nil {
			s.rounds, _ = strconv.Atoi(most[1])
		}
		if len(s.repairs) == 0 {
			check := s.checkFor(subject, project)
			switch last := len(kept) - 1; {
			case last < 0 || !kept[last].answers(subject, check):
				s.repairs, kept = []*step{check}, append(kept, check)
			case anySubject.MatchString(subject):
				s.repairs = checksNamed(s, kept)
			default:
				s.repairs = []*step{kept[last]}
			}
			s.link, s.connective = splitter.Then, "until"
		}
		kept = append(kept, s)
	}
	return kept
}

// loop returns the work that comes before the repairs, if there is any, and what has to pass.
func (s *step) loop() (work, subject string, isLoop bool) {
	isConditional := len(s.Condition) > 0 && len(s.repairs) == 0 && !whileFirst.MatchString(s.text)
	if s.run != "" || s.Mood == splitter.Question || isConditional {
		return "", "", false
	}
	before, subject, hasGoal := goalOf(s.text)
	if !hasGoal || len(s.repairs) > 0 {
		return "", subject, hasGoal
	} else if work, isLoop := workBefore(before); isLoop {
		return work, subject, strings.HasPrefix(s.text, work)
	}
	isCommand := namedCommand.MatchString(subject) || strings.HasPrefix(subject, "`")
	isPlainEdit := s.changesCode() && !describesCode.MatchString(before) && strings.HasPrefix(s.text, before)
	return before, subject, isPlainEdit && isCommand
}

// goalOf returns what a text asks for until something passes, and that something.
func goalOf(text string) (before, subject string, hasGoal bool) {
	const longest = 2 << 10
	if len(text) > longest {
		return "", "", false
	}
	lower := strings.ToLower(text)
	if !slices.ContainsFunc([]string{"til", "while", "as long", "까지"}, func(opening string) bool { return strings.Contains(lower, opening) }) {
		return "", "", false
	}
	if goal := untilGreenInKorean.FindStringSubmatch(text); goal != nil {
		return "fix", goal[1], true
	}
	goal := untilGreen.FindStringSubmatch(whileFirst.ReplaceAllString(untilFirst.ReplaceAllString(text, "$2 $1"), "$2 until $1 pass"))
	if goal == nil || goal[1] == "" {
		return "", "", false
	} else if isBuilding := goal[3] == "compiles" || goal[3] == "builds"; isBuilding && anySubject.MatchString(goal[2]) {
		return goal[1], "the build", true
	}
	return goal[1], goal[2], true
}

// workBefore reports whether the words before a goal ask to go on fixing, and returns any work that they ask for first.
func workBefore(before string) (work string, isLoop bool) {
	if going := keepsGoing.FindStringSubmatch(before); going != nil {
		return going[1], true
	}
	return "", fixesFailures.MatchString(before)
}

// asksForLoop is true of "keep fixing until it passes", which its first word would make a note.
func asksForLoop(c *splitter.Clause) bool {
	before, _, hasGoal := goalOf(c.Text)
	if !hasGoal || c.Mood == splitter.Pasted || c.Mood == splitter.Question {
		return false
	}
	_, isLoop := workBefore(before)
	return isLoop
}

// splitOff returns a step for the words at the front, and leaves the rest of them to s.
func (s *step) splitOff(work string, project Commands) *step {
	clause := splitter.Parse(work)
	alone := &step{Clause: &clause, Result: classifier.Clause(&clause), scope: s.scope}
	if commands := alone.commands(project, nil); len(commands) == 1 && !s.narrowed {
		alone.split(commands)
	}
	first := *s
	first.text, first.run, first.Result = work, alone.run, alone.Result
	rest := strings.TrimLeft(s.text[len(work):], ",; ")
	s.text, s.details = "Fix what fails: "+strings.TrimPrefix(strings.TrimPrefix(rest, "and "), "then "), nil
	s.link, s.connective = splitter.Then, "until"
	return &first
}

// checkFor returns a step that checks a goal's subject: a command if that is known, and else an agent.
func (s *step) checkFor(subject string, project Commands) *step {
	check := &step{Clause: s.Clause, scope: s.scope, link: splitter.Then, connective: "until", after: s.after}
	check.Result = classifier.Result{Type: taskgraph.Validate, With: "until"}
	if anySubject.MatchString(subject) {
		subject = "the tests"
		for _, word := range strings.Fields(s.text) {
			if word != "code" && namedCommand.MatchString(word) {
				subject = "the " + word
				break
			}
		}
	}
	command, isQuoted := strings.CutPrefix(subject, "`")
	command, isClosed := strings.CutSuffix(command, "`")
	if named := namedCommand.FindStringSubmatch(subject); named != nil {
		check.run = project[[]string{"test", "lint", "build"}[slices.IndexFunc(named[1:], func(name string) bool { return name != "" })]]
	} else if isQuoted && isClosed && !strings.Contains(command, "`") && isCommand(command, splitter.Code) {
		check.run = cmp.Or(project[command], command)
	}
	check.text = "Run " + subject
	if untilGreenInKorean.MatchString(s.text) {
		check.text = strings.Replace(subject, "the tests", "테스트", 1) + " 실행"
	}
	return check
}

// answers reports whether a step is already the check for a goal.
func (s *step) answers(subject string, check *step) bool {
	if !s.canRecheck() || len(s.repairs) > 0 {
		return false
	}
	return anySubject.MatchString(subject) || s.run != "" && s.run == check.run || strings.Contains(s.text, subject)
}
