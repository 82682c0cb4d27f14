package splitter

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

// ending is what the end of a Korean predicate does.
type ending uint8

const (
	modifies  ending = iota // nothing that ends a clause: 쓰는, 되도록, 있는지
	bareNoun                // 수정, as a memo ends
	joins                   // -고
	precedes                // -고 나서, -한 뒤, 수정 후
	leadsTo                 // -아서, -어서
	awaits                  // -기 전에
	overlaps                // -면서, -는 동안
	requests                // -줘, -세요, -할 것
	wishes                  // -야 해, -면 좋겠다
	supposes                // -면
	forbids                 // -지 마, -면 안 돼
	redirects               // -지 말고
)

// predicate is a verb with the auxiliaries and endings that follow it.
type predicate struct {
	conjugation
	start, end int
	ending     ending
}

// The patterns read a predicate's words joined together, so spacing does not matter.
var endings = []struct {
	pattern *regexp.Regexp
	ending  ending
}{
	{regexp.MustCompile(`말(고|구|되|아주시고|아주고)요?$|않고$`), redirects},
	{regexp.MustCompile(`(지|진|지는|지도)(마|말|않(았으면|는다|습니다|음|기|아도))|면안|선안|서는안|금지|안해도|필요(는|가|도)?없`), forbids},
	{regexp.MustCompile(`(면|음)(끝[입이]|끝$|좋|감사|고맙|고마|됩|돼|되|될|함|합니|해요?$|하)|야(만)?(해|돼|되|함|됨|한다|합니|됩니|겠|할|될|하|지)|필요(해|함|합니|하|가있|있|$)|고싶|[쳐해꿔려워셔줘]도(돼|됩|좋)`), wishes},
	{regexp.MustCompile(`기(직)?전(에|에는|엔)?$|기에앞서$`), awaits},
	{regexp.MustCompile(`(고|구)(나서|나선|나서는|서|나면)$|(뒤|후|다음|담)(에|에는|엔|에도|에요)?$`), precedes},
	{regexp.MustCompile(`면서$|동안(에)?$|김에$`), overlaps},
	{regexp.MustCompile(`[다라려냐자](고|구)요?$|(있|없)(고|구)$|도록$|게$|자마자$`), modifies},
	{regexp.MustCompile(`(고|구|며)요?$`), joins},
	{regexp.MustCompile(`(면|됐음|거든|경우|경우에|경우에는|경우엔|시에|시에는)$`), supposes},
	{regexp.MustCompile(`(줘|줭|쥬|주세영|죠|조|주라|주삼|주셈|주쇼|줄래|세요|세여|시오|봐|바|봐라|자|놔|놔라|둬|둬라|버려|바람|바래|바랍니다|바라요|요망|부탁|부탁해|부탁합니다|부탁할게|볼까|드려|드림|드립니다|드릴게|드리겠습니다|` +
		`시겠어|시겠습니까|실래|줄수있\S*|실수있\S*|시다|할것|[을볼줄둘릴]것|ㄱ|셈|삼)(요|여|용|염)?$`), requests},
	{regexp.MustCompile(`(서|하여|해가지고)$`), leadsTo},
}

// helper matches a word that only continues the predicate before it.
var helper = regexp.MustCompile(`^(?:(?:주|줘|줄|줬|준|줭|쥬)(?:[기고구라세십시셔셨실신래삼셈면요여서는어으]\S*)?|` +
	`(?:보[고구자세시신아면]|낸$|내[고줘]|봐|봤|본$|볼래|봅시|두[고자세시신면]|둬|둔$|놓|놔|버[려리린]|싶|부탁|바[람랍래]|요망|볼까|ㄱ|말[고구아것자되]|말$|마[세라요십]|마$|않|금지|좀$|필요[해함합하]|필요$)\S*|` +
	`나서\S?|나면|난|(?:뒤|후|이후|직후|다음|담|전|직전|동안|김)(?:에|에는|엔|에도|에요)?|앞서|경우(?:에|에는|엔)?)$`)

// modal matches what follows -야, -면 or -ㄹ to finish a wish or a request.
var modal = regexp.MustCompile(`^(?:끝[입이]|끝$|해|하|함|한다|합|할|돼|되|됨|됩|될|좋|감사|고맙|고마|안$|안[돼됨됩되]|것|거$|듯|같|수$|있|없)`)

var doing = regexp.MustCompile(`^(?:하|해|한|할|했|함|합|시[키켜킨킬])`)

// predicateAt reads the predicate that starts at word i.
func (ws Words) predicateAt(i int) (predicate, bool) {
	w := &ws[i]
	if w.Kind != Plain || w.bracketed || w.Is("not-verb") && (w.Stem == w.Text || !ws.at(i+1).Is("after-item")) {
		return predicate{}, false
	}
	// 그리고 is "draw it, and" only after its object.
	if before := ws.at(i - 1); w.Is("and") && !before.Is("docs") && (before.Stem == before.Text || !isHangul(before.Text)) && w.Text != "하고" {
		return predicate{}, false
	}
	p := predicate{start: i, end: i + 1}
	tail, known := ws.readStem(&p)
	if !known && !isHangul(w.Text) {
		return predicate{}, false
	}
	inflected := tail != "" || !p.noun
	if !p.noun {
		tail = w.Text
	}
	for next := ws.at(p.end); next.Kind == Plain && p.end < i+8 && continuesPredicate(tail, next.Text, p.noun, known); next = ws.at(p.end) {
		inflected = inflected || doing.MatchString(next.Text)
		tail += strings.TrimSuffix(next.Text, "좀")
		p.end++
	}
	p.ending = endingOf(tail, p, known)
	if ws.at(i-1).Text == "안" && permission.MatchString(tail) {
		p.ending = forbids // 안 돌려도 돼
	}
	if !known && p.ending == leadsTo || !known && p.ending == joins && !ws.followsObject(i, tail) || !known && p.end == i+1 && p.ending != requests && p.ending != supposes && p.ending != joins && p.ending != wishes && !strings.Contains(tail, "지마") && !strings.Contains(tail, "지말") && !strings.Contains(tail, "고나") {
		return predicate{}, false
	}
	if !known && p.ending == requests && p.end == i+1 && !politeRequest.MatchString(tail) {
		return predicate{}, false
	}
	if !known && (p.ending == precedes || p.ending == awaits) && !unknownAction.MatchString(tail) {
		p.ending = modifies
	}
	return p, known || p.ending != modifies && inflected
}

var (
	politeRequest = regexp.MustCompile(`줘|줭|쥬|주삼|주셈|주라|주세|줄래|봐|하자|하세|시오|바랍|부탁|해라`)
	unknownAction = regexp.MustCompile(`(하기|한|하고|해준|주신|고나서)`)
)

// readStem finds the vocabulary's verb at the front of the word and returns what follows it.
func (ws Words) readStem(p *predicate) (tail string, known bool) {
	w := &ws[p.start]
	if !isHangul(w.Text) {
		// An English verb counts where Korean carries it: push해줘, merge 하고, lint 후.
		sense, length := w.verb()
		next := ws.at(p.start + 1)
		if length != 1 || !w.isBaseForm() || w.Is("team") || next.Kind == Plain && !doing.MatchString(next.Text) && !helper.MatchString(next.Text) || next.IsLiteral() {
			return "", false
		}
		if ws.at(p.start - 1).Is("program") {
			sense = "run" // helm upgrade 해줘
		}
		p.conjugation = conjugation{w.Stem, sense, true}
		return "", true
	}
	const longestVerb = 7 * 3
	text := strings.TrimSuffix(w.Text, "좀")
	for _, skip := range []int{0, 3, 6, 9} {
		// A verb may be written onto its object or a prefix: 버그수정, 재배포.
		if skip >= len(text) {
			break
		}
		for end := min(len(text), skip+longestVerb); end > skip; end -= 3 {
			form, found := vocabulary().conjugated[text[skip:end]]
			rest := text[end:]
			if !found || skip > 0 && (end-skip < 6 || !form.noun && !politeRequest.MatchString(rest)) {
				continue
			}
			if form.noun && (rest == "" || doing.MatchString(rest) || helper.MatchString(rest)) || !form.noun && verbEnding.MatchString(rest) {
				p.conjugation = form
				return rest, true
			}
			// 검증도 부탁해, 수정을 해줘
			if next := ws.at(p.start + 1); form.noun && lightParticle.MatchString(rest) && (next.Kind == Punctuation || lightVerb.MatchString(next.Text)) {
				p.conjugation = form
				return "", true
			}
		}
	}
	return text, false
}

var (
	verbEnding    = regexp.MustCompile(`^(?:$|[고구며서지자기는도면은을으게라야요주줘줄줭준보봐바본볼두둬둔놓놔버내낸세십시신어습죠조뒤후다담])`)
	lightParticle = regexp.MustCompile(`^(?:(?:도|만|까지|부터)요?|을|를|은|는)$`)
	lightVerb     = regexp.MustCompile(`^(?:하[고구자세지면기]|해$|해[줘쥬주봐야서라요]|한$|할$|부탁|좀$|ㄱ|바[람랍]|요망|필요|금지|떠|뜨[고자])`)
)

func continuesPredicate(tail, next string, noun, known bool) bool {
	_, last := lastSyllableOf(tail)
	switch {
	case tail == "" && noun && (lightVerb.MatchString(next) || next == "시"):
		return true
	case last == '야' || last == '면' || last == '도' && known && tail != "도" || last == '안' || last == '수' || last == '것' || last == '듯' || last.final() == finalL && known:
		return modal.MatchString(next)
	case last == '고' && strings.HasPrefix(next, "있"), last == '요' && strings.HasPrefix(next, "없"):
		return true
	case next == "난":
		return last == '고' || last == '구' // otherwise it is "I"
	case strings.HasPrefix(next, "다음") || strings.HasPrefix(next, "이후") || strings.HasPrefix(next, "담"):
		// After -고 or a request, 다음 starts the next clause.
		return (last.final() == finalN || tail == "" && next != "다음") && helper.MatchString(next)
	case !known && !strings.HasSuffix(tail, "지") && last.final() != noFinal && last.final() != finalN:
		return false
	}
	// 보다 after a noun or -는지 is the verb "look", not the auxiliary "try".
	looks := strings.HasPrefix(next, "보") || strings.HasPrefix(next, "봐") || strings.HasPrefix(next, "봤") || strings.HasPrefix(next, "본")
	if looks && (tail == "" || !isInfinitive(last) || !known && last != '해') {
		return false
	}
	return helper.MatchString(next) && (known || !strings.HasPrefix(next, "좀") && !strings.HasPrefix(next, "부탁") && !strings.HasPrefix(next, "필요") && !strings.HasPrefix(next, "ㄱ"))
}

func isInfinitive(s syllable) bool {
	switch s.vowel() {
	case vowelA, vowelAe, vowelEo, vowelYeo, vowelWa, vowelWo:
		return s.final() == noFinal
	}
	return false
}

func endingOf(tail string, p predicate, known bool) ending {
	if tail == "" {
		return bareNoun
	}
	if tail == "시" {
		return supposes
	}
	if stem, found := strings.CutSuffix(tail, "것"); found && known && !strings.HasSuffix(stem, "말") {
		if _, last := lastSyllableOf(stem); last.final() == finalL {
			return requests // 고칠 것
		}
	}
	for _, e := range endings {
		if e.pattern.MatchString(tail) {
			if e.ending != wishes && e.ending != requests && e.ending != supposes && e.ending != forbids && hasPast(tail) {
				return modifies
			}
			return e.ending
		}
	}
	plain := strings.TrimSuffix(tail, "요")
	switch {
	case !known || hasPast(tail):
	case strings.HasSuffix(tail, "기"):
		return bareNoun
	case p.noun && (plain == "해" || plain == "해라" || plain == "시켜"), !p.noun && (plain == infinitiveOf(p.verb) || plain == infinitiveOf(p.verb)+"라"):
		return requests
	}
	return modifies
}

// hasPast looks for -았/-었, which makes a predicate a report.
func hasPast(tail string) bool {
	return strings.ContainsFunc(tail, func(r rune) bool { return syllable(r).final() == finalSS && r != '겠' })
}

// followsObject tells an unknown verb in -고 from a noun that ends so: 재고, 경고.
func (ws Words) followsObject(i int, tail string) bool {
	before := ws.at(i - 1).Text
	return strings.Contains(tail, "주고") || strings.Contains(tail, "주시고") || strings.Contains(tail, "주구") ||
		utf8.RuneCountInString(tail) > 2 && (strings.HasSuffix(before, "을") || strings.HasSuffix(before, "를") || strings.HasSuffix(before, "로") || ws.at(i+1).Text == "," || strings.HasSuffix(tail, "하고") && i > 0 && !ws.at(i+1).Is("with"))
}
