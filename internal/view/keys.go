package view

import (
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
)

// Controls is what the keys of the live view do. Each may take a while, and returns what to show.
type Controls interface {
	Log(runID, task string) (string, error)
	Diff(runID, task string) (string, error)
	Tell(runID, task, text string) (string, error)
	Stop(runID, task string) (string, error)
	Undo(runID, task string) (string, error)
	// Add makes the request wait for the task, unless that is empty.
	Add(runID, task, request string) (string, error)
}

// prompt is a line that is being typed. done takes it, or "" if the person leaves it.
type prompt struct {
	question, asking, typed string
	done                    func(typed string) tea.Cmd
}

// pane shows a task's log or diff in place of the board.
type pane struct {
	title string
	lines []string
	// top is the first line on the screen. A log stays at its end while follows is set.
	top     int
	follows bool
	load    func() (string, error)
}

type (
	loaded struct {
		pane *pane
		text string
	}
	reload struct{ pane *pane }
)

func (l *Live) press(key tea.KeyPressMsg) tea.Cmd {
	switch name := key.String(); {
	case name == "ctrl+c":
		l.interrupt()
	case name == "ctrl+z":
		return tea.Suspend
	case l.openPrompt() != nil:
		return l.typeKey(key)
	case l.pane != nil:
		l.scroll(name)
	case l.Controls != nil:
		return l.command(name)
	}
	return nil
}

// openPrompt lets the person finish what they began before a task's question takes their keys.
func (l *Live) openPrompt() *prompt {
	if l.typing != nil || l.pane != nil {
		return l.typing
	}
	return l.asked
}

// typeKey needs Enter after an answer, so that one stray key approves nothing.
func (l *Live) typeKey(key tea.KeyPressMsg) tea.Cmd {
	open := l.openPrompt()
	switch key.String() {
	case "esc":
		open.typed = ""
		fallthrough
	case "enter", "ctrl+j":
		if open == l.typing {
			l.typing = nil
		} else {
			l.asked = nil
		}
		return open.done(open.typed)
	case "backspace":
		letters := []rune(open.typed)
		open.typed = string(letters[:max(0, len(letters)-1)])
	case "ctrl+u":
		open.typed = ""
	default:
		open.typed += key.Text
	}
	return nil
}

func (l *Live) command(key string) tea.Cmd {
	run, task, controls := l.runID, l.board.selected, l.Controls
	switch {
	case key == "down" || key == "j":
		l.board.moveSelection(1)
	case key == "up" || key == "k":
		l.board.moveSelection(-1)
	case key == "esc":
		l.board.selected = ""
	case key == "a" && task == "":
		l.askFor("Add: ", func(request string) (string, error) { return controls.Add(run, "", request) })
	case task == "":
	case key == "a":
		l.askFor("Add after "+Visible(task)+": ", func(request string) (string, error) { return controls.Add(run, task, request) })
	case key == "t":
		l.askFor("Tell "+Visible(task)+": ", func(text string) (string, error) { return controls.Tell(run, task, text) })
	case key == "s":
		l.confirm("Stop "+Visible(task)+"?", func() (string, error) { return controls.Stop(run, task) })
	case key == "u":
		l.confirm("Take back the edits of "+Visible(task)+"?", func() (string, error) { return controls.Undo(run, task) })
	case key == "l" || key == "enter":
		l.pane = &pane{title: "The log of " + task, follows: true, load: func() (string, error) { return controls.Log(run, task) }}
		return l.pane.fetch
	case key == "d":
		l.pane = &pane{title: "The diff of " + task, load: func() (string, error) { return controls.Diff(run, task) }}
		return l.pane.fetch
	}
	return nil
}

func (l *Live) askFor(asking string, do func(text string) (string, error)) {
	l.typing = &prompt{asking: asking, done: func(typed string) tea.Cmd {
		if strings.TrimSpace(typed) == "" {
			return nil
		}
		l.running.Go(func() {
			text, err := do(typed)
			if err != nil {
				text = "detoks: " + Visible(err.Error()) + "\n"
			}
			l.progress.Say(text)
		})
		return nil
	}}
}

func (l *Live) confirm(question string, do func() (string, error)) {
	l.askFor(question+" [y/N] ", func(answer string) (string, error) {
		if !slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer))) {
			return "Nothing was changed.\n", nil
		}
		return do()
	})
}

func (l *Live) keysHelp() string {
	switch {
	case l.pane != nil:
		return "↑↓ PgUp PgDn scroll  Esc back"
	case l.board.selected == "":
		return "↑↓ select a task  a add"
	}
	return "↑↓ select  l log  d diff  t tell  s stop  u undo  a add after  Esc"
}

func (p *pane) fetch() tea.Msg {
	text, err := p.load()
	if err != nil {
		text = err.Error()
	}
	return loaded{p, text}
}

// show fills the pane, and has a log read again after a while.
func (l *Live) show(message loaded) tea.Cmd {
	p := message.pane
	if p != l.pane {
		return nil
	}
	p.lines = strings.Split(strings.TrimRight(Plain(l.progress.secrets.Hide(message.text)), "\n"), "\n")
	if !p.follows {
		return nil
	}
	return tea.Tick(5*frame, func(time.Time) tea.Msg { return reload{p} })
}

func (l *Live) scroll(key string) {
	if key == "esc" || key == "q" {
		l.pane = nil
		return
	}
	page := max(1, l.height-4)
	if by := map[string]int{"up": -1, "k": -1, "down": 1, "j": 1, "pgup": -page, "pgdown": page, "space": page}[key]; by != 0 {
		l.pane.top, l.pane.follows = l.pane.top+by, false
	}
}

func (p *pane) draw(width, height int) []string {
	room := max(1, height-1)
	lastTop := max(0, len(p.lines)-room)
	if p.follows {
		p.top = lastTop
	}
	p.top = max(0, min(p.top, lastTop))
	lines := []string{bold.Render(oneLine(p.title, width))}
	for _, line := range p.lines[p.top:min(len(p.lines), p.top+room)] {
		lines = append(lines, ansi.Truncate(strings.ReplaceAll(line, "\t", "    "), width, "…"))
	}
	return lines
}
