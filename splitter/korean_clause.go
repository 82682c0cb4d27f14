package splitter

import (
	"slices"
	"strings"
)

func (k *koreanCut) emit(end int, mood Mood, p *predicate) {
	ws := k.words[:end]
	verb := end
	if k.stated != nil {
		p, k.stated = k.stated, nil
	}
	if p != nil {
		verb = p.start
	}
	start := min(k.start, end-1)
	main := max(start, min(k.lastStop(min(verb, k.lastWord())), verb))
	c := Clause{
		Mood: mood, Link: k.link, Connective: k.connective.String(), Condition: k.condition,
		Words: ws[start:], Lead: ws[start:main], Main: ws[main:], Object: ws[main:max(main, verb)],
	}
	switch {
	case mood == Question:
		c.Sense, c.Verb = "ask", c.Main.Find("wh")
	case p != nil:
		c.Sense, c.Verb = p.sense, ws[verb:min(end, p.end)]
		c.Verb[0].Stem = p.verb
		c.readLightVerb()
	case mood == Wish && outcomeEnd.MatchString(ws[min(end-1, k.lastWord())].Text):
		c.Sense = "change"
	case mood == Command || mood == Wish:
		c.Sense = "want"
	}
	// 목록에서 제외해줘 takes something out, where 테스트는 제외 only narrows a task.
	if c.Sense == "keep" && c.Verb.Has("narrows") && mood == Command && strings.HasSuffix(c.Object.at(len(c.Object)-1).Text, "목록에서") {
		c.Sense = "remove"
	}
	if c.Sense == "keep" {
		c.Mood = Prohibition
	}
	if mood == Wish && (c.Sense == "" || c.Sense == "do") && (c.Verb.Has("wish") || c.Verb.Has("exists")) {
		c.Sense = "want"
	} else if mood == Wish && c.Sense == "" {
		c.Sense = "should"
	}
	// 커밋해줘, 정렬 고치고 나서: an afterthought that goes first.
	if p != nil && mood != Question && p.ending == precedes && end == len(k.words) && (len(k.clauses) > 0 || InClass("but", c.Connective) || c.Words.Has("but")) {
		c.Link, c.Connective, c.Subordinate = Earlier, c.Verb.String(), true
	}
	if k.ahead != nil {
		c.before, c.beforeVerb, k.ahead = k.words[k.ahead.start:k.ahead.end], k.ahead.verb, nil
	}
	c.readKoreanPlace()
	c.readKoreanLink(len(k.clauses) > 0)
	k.clauses = append(k.clauses, c)
}

// readLightVerb takes the sense of 배포 진행해줘 from its noun.
func (c *Clause) readLightVerb() {
	if c.Sense != "do" {
		return
	}
	if last := c.Object.at(len(c.Object) - 1).Text; strings.HasSuffix(last, "게") || strings.HasSuffix(last, "도록") || strings.HasSuffix(last, "로") && !strings.HasSuffix(last, "대로") {
		c.Sense = "change" // 닫히게 해줘, 90초로 하고
		return
	}
	for i := len(c.Object) - 1; i >= max(0, len(c.Object)-3); i-- {
		if form := vocabulary().conjugated[c.Object[i].Stem]; form.noun && form.sense != "do" {
			c.Sense, c.Verb, c.Object = form.sense, c.Object[i:].through(c.Verb), c.Object[:i]
			return
		}
	}
}

// readKoreanPlace moves a phrase in -에 or -로 from the object to the place.
func (c *Clause) readKoreanPlace() {
	for i := len(c.Object) - 1; i >= 0; i-- {
		w := &c.Object[i]
		particle := strings.TrimPrefix(w.Text, w.Stem)
		if w.attached && isHangul(w.Text) {
			particle = w.Text
		}
		if particle == "에" || particle == "에도" || particle == "에는" || particle == "에다" || particle == "로" || particle == "으로" {
			c.Place = c.Object[max(0, i-2) : i+1]
			if i+1 < len(c.Object) {
				c.Object = c.Object[i+1:]
			}
			return
		}
	}
}

// readKoreanLink picks up connectives, which may stand anywhere before the verb.
func (c *Clause) readKoreanLink(follows bool) {
	if !c.Asks() && c.Mood != Fragment {
		return
	}
	for _, l := range linkClasses {
		found := c.Words.Find(l.class)
		if len(found) == 0 || !isHangul(found[0].Text) || l.link <= Also || c.Mood == Question && l.link == Finally || found[0].Is("opens-only") {
			continue
		}
		link := l.link
		if link == First && (follows && c.Link < Then || c.Words.Has("but")) {
			link = Earlier
		}
		if link > c.Link {
			c.Link, c.Connective = link, found.String()
		}
	}
	// 단, 린트부터 통과시키고요
	if (c.Words.Has("but") || InClass("but", c.Connective)) && c.Link <= And {
		if i := slices.IndexFunc(c.Words, func(w Word) bool { return strings.HasSuffix(w.Text, "부터") }); i >= 0 {
			c.Link, c.Connective = Earlier, c.Words[i].Raw
		}
	}
	// 도 on the object, as in 문서도 고쳐줘, says "also".
	for i := range c.Main {
		if w := &c.Main[i]; c.Link < Also && isHangul(w.Text) && strings.HasSuffix(w.Text, "도") && (w.Stem != w.Text || w.attached) {
			c.Link, c.Connective = Also, w.Raw
		}
	}
}
