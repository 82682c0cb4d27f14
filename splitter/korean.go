package splitter

import (
	"regexp"
	"strings"
)

// koreanCut walks one Korean sentence. The verb ends its clause, and its
// ending links that clause to the next.
type koreanCut struct {
	words      Words
	predicates []predicate
	clauses    []Clause

	// The clause being read: where it and its main phrase start, and how it is linked.
	start, main int
	condition   Words
	link        Link
	connective  Words
	// stated is the clause's real verb when a bare 해줘 ends it.
	stated *predicate
	// ahead is the verb in 올리기 전에, which may be that of an earlier clause.
	ahead *predicate
}

var (
	questionEnd  = regexp.MustCompile(`(나요|까요?|가요|냐|니|는지요?|은지|건지|건가|는가|인가|뭐야|뭐지|뭐임|뭔지|어디야|어디임|어때요?|궁금\S*|습니까|알고싶\S*)$`)
	statedEnd    = regexp.MustCompile(`(다|요|음|임|함|됨|짐|림|남|옴|김|뜸|떠|네|어|아|야|돼|져|려|나|거든|데|듯|중|지|죠|해|봄|감|셈|춤|힘|름|킴|침|낌|뀜|큼|듦|씀|줌)$`)
	outcomeEnd   = regexp.MustCompile(`(하게|되게|도록|[^대따별바제]로)$`)
	plainCommand = regexp.MustCompile(`[아어여워와떠써꺼켜펴겨려쳐춰해내빼]라$`)
	objectEnd    = regexp.MustCompile(`.[을를]$`)
	permission   = regexp.MustCompile(`도(돼|되|됩|될|괜찮)`)
	plainPresent = regexp.MustCompile(`[는한린친꾼운든간낸]다$`)
	midStop      = regexp.MustCompile(`(는데|은데|인데|던데|한데|니까|니다|어요|아요|해요|네요|거든|거든요|는데요|지만)$`)
)

func cutKorean(words Words) []Clause {
	k := koreanCut{words: words}
	for i := 0; i < len(words); i++ {
		// A greeting has the ending of a request.
		if length := words[i].phrase("greeting"); length > 0 {
			i += length - 1
		} else if p, found := words.predicateAt(i); found {
			k.predicates, i = append(k.predicates, p), p.end-1
		}
	}
	last := k.lastWord()
	mood, final := k.finalMood(last)
	k.open(0)
	for n, p := range k.predicates {
		if p.end > last || p.start < k.main {
			continue
		}
		k.read(n, mood)
	}
	k.emit(len(words), mood, final)
	return k.clauses
}

// lastWord skips closing punctuation, brackets and chatter such as ㅠㅠ.
func (k *koreanCut) lastWord() int {
	last := len(k.words) - 1
	for last > 0 && (k.words[last].Kind == Punctuation || k.words[last].bracketed || k.words[last].Is("filler") || k.words[last].Text == "요청" ||
		strings.Trim(k.words[last].Text, "ㅋㅎㅠㅜㅇ") == "") {
		last--
	}
	return last
}

// finalMood reads the sentence's last predicate, which gives the mood of all its clauses.
func (k *koreanCut) finalMood(last int) (Mood, *predicate) {
	ws := k.words
	var final *predicate
	if n := len(k.predicates) - 1; n >= 0 && k.predicates[n].end > last {
		final = &k.predicates[n]
	}
	text := ws[last].Text
	asked := ws[last:].index("question-mark") >= 0
	asksWh := asked && ws.Has("direct-wh") && !politeRequest.MatchString(text)
	if final != nil && !asksWh && !(asked && final.sense == "" && (ws.Has("wh") || final.ending == wishes)) {
		switch final.ending {
		case modifies:
			// 첫째, 컬럼을 찾는다: a step of a procedure, in the plain present.
			if final.sense != "" && plainPresent.MatchString(text) && (k.words[0].Is("first") || k.words[0].Is("then") || k.words[0].Is("finally")) {
				return Command, final
			}
		case requests, joins, precedes:
			return Command, final
		case bareNoun:
			if !asked {
				return Command, final
			}
		case wishes:
			if asked && (ws.Has("wh") || permission.MatchString(ws[final.start:final.end].text())) {
				return Question, nil
			}
			if final.sense == "keep" || ws.Has("unchanged") && !ws.Has("whether") && final.sense != "look" {
				return Prohibition, nil
			}
			return Wish, final
		case forbids, redirects:
			if ws[final.start].Is("forgets") && len(k.predicates) > 1 {
				return Command, &k.predicates[len(k.predicates)-2]
			}
			return Prohibition, nil
		}
	}
	// 커밋은 맨 마지막에요 names a step only to give it its place.
	if form := vocabulary().conjugated[ws[0].Stem]; form.noun && ws[0].Is("standalone") && last <= 3 && !asked && strings.HasPrefix(text, "마지막") {
		return Command, &predicate{form, 0, 1, requests}
	}
	switch {
	case ws[last].Is("please"), plainCommand.MatchString(text) && objectEnd.MatchString(ws.at(last-1).Text), ws.at(last+1).Text == "좀" && !asked:
		return Command, nil
	case ws[last].Is("wish"):
		return Wish, nil
	case ws[last].Is("dont"):
		return Prohibition, nil
	case asked, isHangul(text) && questionEnd.MatchString(text) && (ws.Has("wh") || !strings.HasSuffix(text, "지") && !strings.HasSuffix(text, "니") && !strings.HasSuffix(text, "니까")):
		return Question, nil
	case ws[max(0, last-3):].Has("direct-wh") && !strings.HasSuffix(text, "다") && !strings.HasSuffix(text, "는지") && !ws.Has("unsure"):
		return Question, nil
	case final == nil && last > 0 && !ws.Has("dont") && outcomeEnd.MatchString(text):
		return Wish, nil // 헤더 색 좀 연하게
	case isHangul(text) && statedEnd.MatchString(text) && (len(ws[last].tags) == 0 || midStop.MatchString(text) || strings.HasSuffix(text, "에요")) && !strings.HasSuffix(text, "는지") && !strings.HasSuffix(text, "이지"):
		return Statement, nil
	}
	return Fragment, nil
}

// open starts a clause at word i and reads its connectives.
func (k *koreanCut) open(i int) {
	o := k.words.openingAt(i)
	k.start, k.main, k.condition = o.first, o.end, nil
	if o.link > k.link {
		k.link, k.connective = o.link, o.connective
	}
}

// read decides whether the nth predicate ends a clause.
func (k *koreanCut) read(n int, mood Mood) {
	ws, p := k.words, &k.predicates[n]
	next := ws.openingAt(p.end)
	asks := mood == Command || mood == Wish || mood == Fragment
	switch p.ending {
	case requests:
		// The bare infinitive is also how a verb leans on the next one: 찾아 고쳐줘.
		if text := ws[p.start:p.end].text(); politeRequest.MatchString(text) || casualRequest.MatchString(text) && p.sense != "" || p.end-p.start > 1 || next.link > And || ws.at(p.end).Text == "," {
			k.cut(p, Command, And)
		} else if asks && (p.sense == "find" || p.sense == "explain") && p.start > k.main && k.nextSense(n) != "tell" && k.nextSense(n) != "look" && !ws.at(p.end).Is("swaps") {
			p.ending = leadsTo
			k.join(n)
		}
	case modifies:
		// 게시하는 건 …하고 나서 해 주세요 names its task first.
		final := &k.predicates[len(k.predicates)-1]
		if asks && p.sense != "" && ws.at(p.end).Is("as-for") && final.sense == "do" && len(k.predicates) > n+2 && k.predicates[len(k.predicates)-2].ending == precedes {
			k.cut(&predicate{p.conjugation, p.start, p.end + 1, requests}, Command, And)
		}
	case wishes:
		if next.link != Unlinked || ws.at(p.end).Text == "," || strings.HasSuffix(ws[p.end-1].Text, "고") || strings.HasSuffix(ws[p.end-1].Text, "됨") {
			k.cut(p, Wish, And)
		}
	case supposes:
		k.suppose(p)
	case redirects, forbids:
		k.main = p.end
	case bareNoun:
		separated := isSeparator(ws.at(p.end)) && ws.at(p.end).Text != ":" || next.link != Unlinked && next.link != First && (next.link != And || ws.at(p.end+1).Kind != Punctuation && !k.startsPredicate(n+1, p.end+1))
		// 위 작업 끝나고 only says when, and 빌드 및 배포 is a series of steps.
		if own := ws[k.main:p.start]; next.link == Then && len(own) > 0 && len(own) < lookahead && len(own.Without("items-above")) == 0 {
			k.link, k.connective, k.main = Then, ws[k.main:next.end], next.end
		} else if k.onlySteps() && (isSeparator(ws.at(p.end)) || next.link != Unlinked) {
			k.cut(p, Command, And)
		} else if strings.HasSuffix(ws[p.end-1].Text, "좀") && next.link != Unlinked || separated && asks && p.start > k.main && k.condition == nil && (mood != Command || k.predicates[len(k.predicates)-1].ending == bareNoun || ws.at(p.end).Text == "," && p.start > k.main+1 || next.link > And || ws.at(p.end).Text == "및") && !ws[p.start-1].endsList() {
			k.cut(p, Command, And)
		}
	case joins, precedes, leadsTo, awaits, overlaps:
		// 배포하기 전에 남은 것 is a title.
		if p.ending == awaits && mood == Fragment && k.nextPredicate(n) == nil {
			return
		}
		if asks || politeJoin.MatchString(ws[p.start:p.end].text()) || k.requestFollows(n) {
			k.join(n)
		}
	}
}

func (k *koreanCut) onlySteps() bool {
	return len(k.words) < lookahead && len(k.words.Without("standalone", "and")) == 0
}

// movesOn matches the second half of a compound such as 뚫고 나가는.
var movesOn = regexp.MustCompile(`^(?:나가|들어가|지나가|넘어가|나오|들어오|다니)는$`)

// casualRequest matches the endings of chat, which close a clause as surely as -줘 does.
var casualRequest = regexp.MustCompile(`.(놔|둬|바|죠)$`)

var politeJoin = regexp.MustCompile(`주(시)?[고구]`)

func (ws Words) text() string {
	var text strings.Builder
	for i := range ws {
		text.WriteString(ws[i].Text)
	}
	return text.String()
}

// endsList reports whether the word after this one is an entry in a list of nouns: 조회, 등록, 삭제.
func (w *Word) endsList() bool { return w.Kind == Punctuation || w.Is("and") }

func (k *koreanCut) startsPredicate(n, i int) bool {
	return n < len(k.predicates) && k.predicates[n].start == i
}

func (k *koreanCut) upcoming(n int) []predicate {
	return k.predicates[n+1 : min(len(k.predicates), n+lookahead)]
}

func (k *koreanCut) requestFollows(n int) bool {
	for _, p := range k.upcoming(n) {
		if p.ending == requests {
			return true
		}
	}
	return false
}

// suppose reads -면, which is either "once that is done" or a condition.
func (k *koreanCut) suppose(p *predicate) {
	ws := k.words
	lead := ws[k.main:p.end]
	switch {
	case ws[p.start:p.end].Has("done") || ws.at(p.start-1).phrase("done") > 1:
		if k.link < Then {
			k.link, k.connective = Then, lead
		}
	case k.describes(p.end) || ws[p.start].Is("to-that-end"):
		return
	default:
		k.condition = lead
	}
	k.main = p.end
}

// describes reports whether the words from i on belong to a description of the
// thing asked for, as in 누르면 닫히도록 or 업로드하고 URL을 돌려주는 함수.
func (k *koreanCut) describes(i int) bool {
	for _, w := range k.words.ahead(i) {
		if describing.MatchString(w.Text) {
			return true
		}
		if politeRequest.MatchString(w.Text) || politeJoin.MatchString(w.Text) || w.Is("backref") {
			return false
		}
	}
	return false
}

var describing = regexp.MustCompile(`^있게$|.(도록|게끔|[하되리히이지나오뜨가]게|[하되리히이지나오뜨가내]는)$|주는$`)

// specifies reports whether a verb is one of the things that something to be made should do.
func (k *koreanCut) specifies(p *predicate) bool {
	final := k.predicates[len(k.predicates)-1].sense
	makes := final == "make" || final == "add" || final == "write" || final == "describe"
	routine := p.sense == "" || p.sense == "revise" || p.sense == "change" || p.sense == "operate" || p.sense == "check" || k.words[p.start].Is("behaviour")
	if !routine || !makes && !k.words[p.start].Is("behaviour") {
		return false
	}
	return k.describes(p.end)
}

// join cuts after a connective ending, unless both verbs name one act.
func (k *koreanCut) join(n int) {
	ws, p := k.words, &k.predicates[n]
	own := ws[max(k.main, p.start-lookahead):p.start]
	polite := politeJoin.MatchString(ws[p.start:p.end].text())
	if stop := k.lastStop(p.start); stop > k.main {
		own = ws[stop:p.start]
	}
	bare := len(own.Without("adverb", "filler", "pronoun", "items-above")) == 0
	following := ws[p.end:min(len(ws), k.nextVerb(n))].Without("adverb", "filler", "and", "particle")
	switch {
	case p.sense == "keep":
		k.main = p.end
	case k.condition != nil && !(p.ending == precedes && k.condition[max(0, len(k.condition)-lookahead):].Has("fails")):
	case p.ending == precedes && k.nextSense(n) == "do" && len(following) == 0:
		// 배포는 X를 제거한 후에 해줘 puts X before the task that it opens with, or that 그건 names.
		for i := k.main; i < min(p.start-1, k.main+lookahead); i++ {
			if form, w := vocabulary().conjugated[ws[i].Stem], &ws[i]; form.noun && (w.Text == w.Stem+"은" || w.Text == w.Stem+"는") {
				k.cut(&predicate{form, i, i + 1, requests}, Command, And)
				break
			}
		}
		k.link, k.connective, k.stated = Earlier, ws[p.start:p.end], p
	case p.ending == joins && !polite && k.startsPredicate(n+1, p.end) && k.predicates[n+1].ending == modifies && ws.at(k.predicates[n+1].end).Is("method"):
	case p.ending == joins && !polite && movesOn.MatchString(ws.at(p.end).Text):
	case polite:
		k.cut(p, Command, And)
	case p.sense == "" && p.ending != joins && p.ending != precedes, ws[p.start].Is("leaning") || k.specifies(p):
	case own.Has("actor") || ws[p.start].Is("done") || p.ending == overlaps && bare:
		if p.ending == precedes {
			k.link, k.connective, k.main = max(k.link, Then), ws[k.main:p.end], p.end
		}
	case bare && (p.ending == precedes || p.ending == awaits) && !ws[p.start].Is("standalone") && !ws.at(p.start-1).Is("again"),
		p.ending == leadsTo && own.Has("gather"), p.sense == "look" && own.Has("backref"):
		// 수정 후, 결과 보고: these only point back at an earlier task.
		if p.ending == awaits {
			k.ahead = p
		} else {
			k.link, k.connective = max(k.link, Then), ws[k.main:p.end]
		}
		k.main = p.end
	case p.ending == leadsTo && (len(following) == 0 && p.sense != "run" && p.sense != "find" || k.nextSense(n) == "tell" || p.sense == "run" && k.nextSense(n) == "look" || bare && !ws[p.start].Is("standalone") || ws.at(k.nextVerb(n)).Is("replaces") || len(following) == 0 && ws.at(k.nextVerb(n)).Is("swaps")),
		p.ending == joins && len(following) == 0 && (p.sense == "find" || p.sense == "look") && !ws.at(k.nextVerb(n)).Is("standalone") && k.nextSense(n) != "fix" && k.nextSense(n) != "remove":
	case p.ending == awaits:
		if k.cut(p, Command, Earlier) {
			k.clauses[len(k.clauses)-1].Subordinate = true
		}
	case p.ending == overlaps:
		k.cut(p, Command, Meanwhile)
	case p.ending == joins:
		k.cut(p, Command, And)
	case k.cut(p, Command, Then):
		k.clauses[len(k.clauses)-1].Subordinate = p.ending == precedes && len(k.clauses) == 1 && len(own) <= 1
	}
}

// nextVerb returns the word at which the next clause's verb starts.
func (k *koreanCut) nextVerb(n int) int {
	if p := k.nextPredicate(n); p != nil {
		return p.start
	}
	return min(len(k.words), k.predicates[n].end+lookahead)
}

func (k *koreanCut) nextSense(n int) string {
	if p := k.nextPredicate(n); p != nil {
		return p.sense
	}
	return ""
}

func (k *koreanCut) nextPredicate(n int) *predicate {
	upcoming := k.upcoming(n)
	for i, p := range upcoming {
		if p.ending != modifies && (p.ending != bareNoun || k.words.at(p.end).Kind == Punctuation) {
			return &upcoming[i]
		}
	}
	return nil
}

// lastStop returns where the last remark before word end stops: 느린데, 깨졌어요.
func (k *koreanCut) lastStop(end int) int {
	for i := end - 1; i >= max(k.main, end-lookahead); i-- {
		if w := &k.words[i]; w.Kind == Plain && midStop.MatchString(w.Text) || w.Text == ":" && !w.bracketed {
			return i + 1
		}
	}
	return k.main
}

// cut ends a clause at a predicate, unless nothing but connectives follows.
func (k *koreanCut) cut(p *predicate, mood Mood, link Link) bool {
	if k.words.openingAt(p.end).end >= len(k.words) {
		return false
	}
	k.emit(p.end, mood, p)
	k.link, k.connective = link, k.words[p.start:p.end]
	k.open(p.end)
	return true
}
