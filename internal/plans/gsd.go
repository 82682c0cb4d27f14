package plans

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/detoks/detoks/lazy"
)

// GSD is a PLAN.md of Get Shit Done, or a phase's folder of them.
const GSD Format = "GSD"

// gsdPlan is one PLAN.md, which is a group of its tasks.
type gsdPlan struct {
	*item
	front frontMatter
	// shared is what the plan says outside its tasks.
	shared string
}

// A plan only looks like XML: its code is not escaped, and holds tags of its own.
var (
	gsdTask = lazy.Regexp(`(?ms)(?:^[ \t]*(?:<tasks>[ \t]*)?)<task(\s[^>]*)?>(.*?)</task>[ \t]*(?:</tasks>[ \t]*)?(?:<!--[^\n]*)?$`)
	// A plan of the type "tdd" has a feature in place of tasks.
	gsdFeature  = lazy.Regexp(`(?ms)^[ \t]*<feature(\s[^>]*)?>(.*?)</feature>`)
	taskOpening = lazy.Regexp(`(?m)^[ \t]*<task\s+(?:type|id|name)=`)
	// gsdOwn is what tells GSD's own agent how to keep its books.
	gsdOwn      = lazy.Regexp(`(?ms)^<execution_context>.*?</execution_context>|^<output>.*?</output>|^[ \t]*</?tasks>`)
	attribute   = lazy.Regexp(`(\w+)=["']([^"']*)`)
	taskNumber  = lazy.Regexp(`(?i)^task\s*[\w.-]+\s*(?:[:：]|[-–—]\s)\s*`)
	planNumber  = lazy.Regexp(`\b\d+(?:\.\d+)*[a-z]?\b`)
	blankLines  = lazy.Regexp(`\n\s*\n\s*\n`)
	listedFiles = lazy.Regexp("[^\\s,;`]+")
	fileRemark  = lazy.Regexp(`(?:^|\s)\([^()]*\)(?:[\s,]|$)`)
)

// readGSDPlan returns nil for a file that is none.
func (o *Outline) readGSDPlan(name string, file sourceFile, isDone bool) *gsdPlan {
	text, firstLine := file.text, file.firstLine
	front := readFrontMatter(text, firstLine)
	hasFields := front.get("phase") != nil && cmp.Or(front.get("plan"), front.get("type"), front.get("wave")) != nil
	if !hasFields && !strings.HasSuffix(name, planEnding) && !strings.HasPrefix(strings.TrimSpace(text[front.bodyStart:]), "<objective>") {
		return nil
	}
	body := text[front.bodyStart:]
	tasks := gsdTask.FindAllStringSubmatchIndex(body, -1)
	if len(tasks) == 0 {
		tasks = gsdFeature.FindAllStringSubmatchIndex(body, -1)
	}
	if len(tasks) == 0 {
		return nil
	}
	plan := &gsdPlan{item: &item{line: firstLine, done: isDone}, front: front}
	objective, _, _ := strings.Cut(element(body, "objective"), "\n")
	plan.ID, plan.Title = gsdID(name, front), cmp.Or(objective, "the plan")
	o.add(plan.item)

	var shared strings.Builder
	lines, end := lineCounter{text: text, line: firstLine}, 0
	for _, at := range tasks {
		shared.WriteString(body[end:at[0]])
		end = at[1]
		attributes := body[max(0, at[2]):max(0, at[3])]
		o.readGSDTask(plan, lines.at(front.bodyStart+at[0]), attributes, body[at[4]:at[5]])
	}
	shared.WriteString(body[end:])
	if taskOpening.MatchString(shared.String()) && !isDone {
		o.fail(plan.line, "a <task> of %s has no </task> at the end of a line", plan.ID)
	}
	var files []string
	for _, it := range plan.children {
		files = append(files, it.writes...)
	}
	for _, it := range plan.children {
		it.check = checkOf(it, files)
	}
	prose := blankLines.ReplaceAllString(gsdOwn.ReplaceAllString(shared.String(), ""), "\n\n")
	plan.shared = joinLines(prose, front.written["must_haves"]+front.written["user_setup"])
	return plan
}

// gsdID is "01-02" for 01-02-PLAN.md.
func gsdID(name string, front frontMatter) string {
	if id, isNamed := strings.CutSuffix(name, "-"+planEnding); isNamed && id != "" {
		return id
	}
	phase, _, _ := strings.Cut(front.get("phase").String(), "-")
	return cmp.Or(strings.Trim(phase+"-"+front.get("plan").String(), "-"), "plan")
}

func (o *Outline) readGSDTask(plan *gsdPlan, line int, attributes, content string) {
	given := map[string]string{}
	for _, match := range attribute.FindAllStringSubmatch(attributes, -1) {
		given[match[1]] = match[2]
	}
	it := &item{line: line, parent: plan.item, done: plan.done, manual: strings.HasPrefix(given["type"], "checkpoint")}
	it.ID = fmt.Sprint(plan.ID, ".", len(plan.children)+1)
	if taskOpening.MatchString(content) && !it.done {
		o.fail(line, "this <task> has no </task> at the end of a line")
	}
	// A decision's options have names of their own.
	own, _, _ := strings.Cut(content, "<option")
	name := cmp.Or(element(own, "name"), element(own, "title"), given["name"])
	if named := "<name>" + name + "</name>"; name != "" {
		content = strings.Replace(content, named, "", 1)
	}
	it.Title = strings.Join(strings.Fields(taskNumber.ReplaceAllString(cmp.Or(name, element(own, "decision"), element(own, "what-built"), element(own, "action")), "")), " ")
	it.Details = strings.TrimSpace(content)
	if given["tdd"] == "true" || plan.front.get("type").String() == "tdd" {
		it.Details += "\nWrite the tests first."
	}
	if !o.hasText(it) {
		return
	}
	if !it.manual {
		it.fresh = !slices.ContainsFunc(plan.children, func(earlier *item) bool { return earlier.fresh })
		it.writes = declaredFiles(element(content, "files"))
	}
	o.add(it)
}

// element returns what the first element of a name holds.
func element(text, name string) string {
	_, rest, _ := strings.Cut(text, "<"+name+">")
	content, _, isClosed := strings.Cut(rest, "</"+name+">")
	if !isClosed {
		return ""
	}
	return strings.TrimSpace(content)
}

// declaredFiles reads a list of paths, which may hold bullets, remarks and words such as "none".
func declaredFiles(list string) []string {
	list = strings.NewReplacer("<file>", " ", "</file>", " ").Replace(fileRemark.ReplaceAllString(list, " "))
	return slices.DeleteFunc(listedFiles.FindAllString(list, -1), func(word string) bool {
		isFolder := strings.Contains(word, "/") && !strings.EqualFold(word, "n/a")
		return !isFolder && len(filesIn(word)) == 0 && len(path.Ext(word)) < 2
	})
}

// orderGSDTasks keeps the written order, in which GSD's one agent for the plan does them.
func (o *Outline) orderGSDTasks(plan *gsdPlan) {
	for n := 1; n < len(plan.children); n++ {
		it := plan.children[n]
		o.wait(it, plan.children[n-1], it.line, "it is next in "+plan.ID)
	}
}
