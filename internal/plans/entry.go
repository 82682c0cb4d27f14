package plans

import (
	"strings"

	"github.com/detoks/detoks/lazy"
)

// entry is a line that may be an item: one with a checkbox, or a heading that names a task.
type entry struct {
	*line
	// box is nil for a heading or a bullet without one.
	box *box
	// id is the file's own. A weak one may be a mere number: "3 new endpoints", or a list's own "1."
	id, title          string
	weak               bool
	parallel, optional bool
}

const specKitID = `T-?\d+(?:\.\d+)*[a-z]?`

var (
	leadingTID    = lazy.Regexp("^[*_`\\[]*(?:Task )?(" + specKitID + `)\b[*_` + "`" + `\]]*(?:[:.]|\s+[-–—]\s)?[*_]*\s*`)
	leadingNumber = lazy.Regexp(`^[*_]*((?i:task)\s+)?(\d+(?:\.\d+)*[a-z]?)([.:)])?(\\?\*\s)?(?:[*_]{2}:?)?(?:\s+[-–—]\s)?(\s*)`)
	parallelMark  = lazy.Regexp("[*`]*[\\[(]P[\\])][*`]*\\s*")
	leadingLabels = lazy.Regexp(`^(?:[*` + "`" + `]*\[[A-Z][\w,+/ -]{0,20}\][*` + "`" + `]*\s+)+`)
	optionalMark  = lazy.Regexp(`(?i)^\W*optional\W*[:\])]|[(\[]optional[)\]]|[（(](?:可选|任意|オプション|선택)[）)]`)
)

func (l *line) entry() *entry {
	e := &entry{line: l, box: l.box(), title: l.text}
	switch {
	case l.hidden:
		return nil
	case e.box != nil:
		e.title, e.optional = e.box.rest, e.box.optional
	case l.level == 0:
		e.title = bullet.ReplaceAllString(l.text, "")
		if e.title == l.text {
			return nil
		}
	}
	if mark := parallelMark.FindStringIndex(e.title); mark != nil {
		e.parallel, e.title = true, e.title[:mark[0]]+e.title[mark[1]:]
	}
	named := e.readID()
	if e.box == nil && !named {
		return nil
	}
	e.optional = e.optional || optionalMark.MatchString(e.title)
	return e
}

// readID takes the id off the title, and reports whether it names a task even without a box.
func (e *entry) readID() (named bool) {
	if match := leadingTID.FindStringSubmatch(e.title); match != nil {
		e.id, e.title = match[1], strings.TrimSpace(e.title[len(match[0]):])
		return true
	}
	match := leadingNumber.FindStringSubmatch(e.title)
	if match != nil && match[3]+match[4]+match[5] != "" {
		e.id, e.optional, named = match[2], e.optional || match[4] != "", match[1] != "" && e.level > 0
		e.weak = match[1]+match[3] == "" && !strings.Contains(e.id, ".")
		if !e.weak {
			e.title = strings.TrimSpace(e.title[len(match[0]):])
		}
	} else if e.box != nil {
		e.id, e.weak = e.box.number, !strings.Contains(e.box.number, ".")
	}
	// "**1.2 Add it**" leaves its closing stars.
	if strings.Count(e.title, "**") == 1 {
		e.title = strings.Replace(e.title, "**", "", 1)
	}
	return named
}

func (e *entry) isSpecKit() bool { return strings.HasPrefix(e.id, "T") }

var (
	manualWork = lazy.Regexp(`(?i)^\W*manual(?:ly)?\b|[(\[](?:manual|human|user)(?: \w+)?[)\]]|\bmanual(?:ly)? (?:\w+ )?(?:test|verif|check|qa|review|validat|confirm|inspect)|` +
		`\b(?:test|verify|check|review|validate|confirm)\b.*\b(?:manually|by hand)\b|\b(?:get|obtain|await|wait for)\b.{0,30}\b(?:sign-?off|approval)\b|^\W*ask (?:the )?user\b|` +
		`user acceptance test|(?:手动|手動|수동)(?:で|으로)? ?(?:测试|验证|检查|テスト|確認|検証|테스트|확인|검증)`)
	// "Add a manual refresh button" and "Write the manual test guide" are for an agent.
	making     = lazy.Regexp(`(?i)^\W*(?:add|create|write|implement|document|update|remove|replace|automate|build|support|allow|fix)\b`)
	checkpoint = lazy.Regexp(`(?i)checkpoint|检查点|チェックポイント|체크포인트`)
	asksPerson = lazy.Regexp(`(?i)\bask(?:ing)? (?:the )?user|(?:confirm|check|review) with (?:the )?user|user (?:approval|confirmation)|用户|ユーザー|사용자`)
)

func isForAPerson(title, details string) bool {
	return isManualWork(title) || checkpoint.MatchString(title) && !making.MatchString(title) && asksPerson.MatchString(title+details)
}

func isManualWork(title string) bool {
	return manualWork.MatchString(title) && !making.MatchString(title)
}
