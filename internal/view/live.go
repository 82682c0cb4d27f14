package view

import (
	"context"
	"io"
	"strings"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/state"
)

// Live shows a run at a terminal as a board that redraws itself. Close it when the run has ended.
type Live struct {
	// Controls, unless nil, gives the board its keys.
	Controls Controls

	runID    string
	progress *Progress
	// interrupt stands in for the signal, since Ctrl-C is only a key while the board is up.
	interrupt func()

	program *tea.Program
	start   func()
	delay   *time.Timer
	running sync.WaitGroup
	// ended is done once Close is called, so that the board goes at once and not at its next frame.
	ended context.Context
	end   context.CancelFunc

	mu    sync.Mutex
	board *board
	// asked is a task's question, and typing a line that a key has opened.
	asked, typing *prompt
	pane          *pane
	width, height int
	sized, closed bool
}

// A run that is over by firstFrame needs no board, and its terminal no queries whose replies would reach the shell.
const (
	firstFrame = 200 * time.Millisecond
	frame      = 100 * time.Millisecond
)

// NewLive draws where progress writes, and reads keys from its terminal.
func NewLive(progress *Progress, interrupt func()) *Live {
	l := &Live{progress: progress, interrupt: interrupt, width: 80, height: 24}
	l.ended, l.end = context.WithCancel(context.Background())
	l.program = tea.NewProgram(l, tea.WithInput(progress.terminal), tea.WithOutput(progress.out), tea.WithoutSignalHandler())
	l.start = sync.OnceFunc(func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.closed {
			return
		}
		// Sent as a message and not as a command, a line is printed before the board can quit.
		progress.divert(func(text string) { l.program.Send(tea.Println(strings.TrimSuffix(text, "\n"))()) })
		l.running.Go(func() {
			_, _ = l.program.Run() // the run goes on without its board
			progress.divert(nil)
		})
	})
	return l
}

// Begin is called once nothing stands in the run's way.
func (l *Live) Begin(run *state.Run, plan *executor.AssignedPlan, again []*state.Event) {
	l.progress.open(run, plan, again)
	l.runID = run.ID
	l.board, l.delay = newBoard(run, l.progress.secrets), time.AfterFunc(firstFrame, l.start)
}

// Close takes the board off the screen and gives the terminal back.
func (l *Live) Close() {
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	l.end()
	if l.delay != nil {
		l.delay.Stop()
	}
	l.running.Wait()
}

// Event implements executor.Observer.
func (l *Live) Event(run *state.Run, e *state.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.board.update(run, e)
}

// Output implements executor.Observer.
func (l *Live) Output(task string) io.WriteCloser {
	return &taskLines{show: func(lines []string) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.board.activity[task] = lines[len(lines)-1]
	}}
}

// Approve implements executor.Approver.
func (l *Live) Approve(ctx context.Context, q executor.Question) (answer executor.Answer, answered bool) {
	l.start()
	text := l.progress.secrets.Hide(strings.TrimSpace(question(q)))
	return l.progress.settle(ctx, q, func() (answer string) {
		typed := make(chan string, 1)
		asked := &prompt{question: text, asking: asking(q), done: func(line string) tea.Cmd {
			typed <- line
			return nil
		}}
		l.mu.Lock()
		fits := lipgloss.Height(lipgloss.Wrap(text, l.width, "")) <= l.height/2
		l.mu.Unlock()
		// Nobody should approve what they cannot see, so what does not fit goes above the board.
		if !fits {
			l.progress.Say(text + "\n")
			asked.question = nameOf(q.Task) + ", as shown above"
		}
		l.ask(asked)
		defer l.ask(nil)
		select {
		case answer = <-typed:
		case <-ctx.Done():
		}
		return answer
	})
}

func (l *Live) ask(asked *prompt) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.asked = asked
}

type tick struct{}

func nextFrame() tea.Cmd { return tea.Tick(frame, func(time.Time) tea.Msg { return tick{} }) }

// Init implements tea.Model.
func (l *Live) Init() tea.Cmd {
	return tea.Batch(nextFrame(), func() tea.Msg {
		<-l.ended.Done()
		return tea.Quit()
	})
}

// Update implements tea.Model.
func (l *Live) Update(message tea.Msg) (tea.Model, tea.Cmd) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch message := message.(type) {
	case tick:
		return l, nextFrame()
	case tea.WindowSizeMsg:
		narrower := l.sized && message.Width < l.width
		if message.Width > 0 && message.Height > 0 {
			l.width, l.height, l.sized = message.Width, message.Height, true
		}
		// The terminal has wrapped the last frame, which no longer is where it was drawn.
		if narrower {
			return l, tea.ClearScreen
		}
	case tea.KeyPressMsg:
		return l, l.press(message)
	case tea.PasteMsg:
		if open := l.openPrompt(); open != nil {
			open.typed += strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(message.Content)
		}
	case loaded:
		return l, l.show(message)
	case reload:
		return l, message.pane.fetch
	}
	return l, nil
}

// View implements tea.Model.
func (l *Live) View() tea.View {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return tea.NewView("")
	}
	var below []string
	if open := l.openPrompt(); open != nil {
		text := strings.TrimSuffix("\n"+open.question, "\n") + "\n" + bold.Render(open.asking) + Visible(open.typed) + "▏"
		below = strings.Split(lipgloss.Wrap(text, l.width-1, ""), "\n")
	} else if l.Controls != nil {
		below = []string{faint.Render(oneLine(l.keysHelp(), l.width-1))}
	}
	var lines []string
	if l.pane != nil {
		lines = l.pane.draw(l.width-1, l.height-1-len(below))
	} else {
		lines = l.board.lines(l.width-1, l.height-1-len(below), time.Now())
	}
	return tea.NewView(strings.Join(append(lines, below...), "\n"))
}
