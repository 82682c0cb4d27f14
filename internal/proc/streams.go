package proc

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

// streams are the pipes to and from one program.
type streams struct {
	// ours stay with detoks; theirs are closed once the program has them.
	input   *os.File
	outputs []*os.File
	theirs  []*os.File
	copying sync.WaitGroup
}

var devNull = sync.OnceValues(func() (*os.File, error) { return os.Open(os.DevNull) })

func openStreams(c *Command) (*streams, []*os.File, error) {
	s := &streams{}
	stdin, err := devNull()
	if c.Stdin != nil {
		stdin, err = c.Stdin, nil
	} else if err == nil && c.Input != "" {
		stdin, err = s.feed(c.Input)
	}
	var stdout, stderr *os.File
	if err == nil {
		stdout, err = s.collect(c.Stdout)
	}
	stderr = stdout
	if err == nil && c.Stderr != nil {
		stderr, err = s.collect(c.Stderr)
	}
	if err != nil {
		s.started()
		s.finish()
		return nil, nil, err
	}
	return s, []*os.File{stdin, stdout, stderr}, nil
}

func (s *streams) feed(text string) (*os.File, error) {
	theirs, ours, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.input, s.theirs = ours, append(s.theirs, theirs)
	s.copying.Go(func() {
		_, _ = io.WriteString(ours, text) // a program need not read its input
		_ = ours.Close()
	})
	return theirs, nil
}

func (s *streams) collect(to io.Writer) (*os.File, error) {
	ours, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.outputs, s.theirs = append(s.outputs, ours), append(s.theirs, theirs)
	s.copying.Go(func() { copyOutput(to, ours) })
	return theirs, nil
}

func (s *streams) started() {
	for _, file := range s.theirs {
		_ = file.Close()
	}
}

// settle is how long output is awaited from children once the program itself has exited.
const settle = 50 * time.Millisecond

// finish waits for the output, but not for a child that holds a pipe open.
func (s *streams) finish() {
	if s.input != nil {
		_ = s.input.SetWriteDeadline(time.Now())
	}
	for _, pipe := range s.outputs {
		_ = pipe.SetReadDeadline(time.Now().Add(settle))
	}
	s.copying.Wait()
}

// A buffer holds all that a pipe can, so one read empties it.
var buffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

func copyOutput(to io.Writer, pipe *os.File) {
	defer func() { _ = pipe.Close() }()
	buffer := buffers.Get().(*[64 << 10]byte)
	defer buffers.Put(buffer)
	// The deadline can pass while a slow writer has left output unread, so it is extended twice.
	for extensions := 2; ; {
		n, err := pipe.Read(buffer[:])
		if n > 0 {
			_, _ = to.Write(buffer[:n])
		}
		switch {
		case err == nil:
		case !errors.Is(err, os.ErrDeadlineExceeded):
			return
		case extensions > 0:
			extensions--
			_ = pipe.SetReadDeadline(time.Now().Add(settle / 2))
		default:
			abandon(pipe)
			return
		}
	}
}

// abandon hands a pipe to a reader that outlives detoks. Closing it would kill
// a server that was left running on purpose, at its next line of output.
func abandon(pipe *os.File) {
	reader := exec.Command("/bin/sh", "-c", "exec cat")
	reader.Stdin, reader.Dir, reader.Env = pipe, "/", []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}
	reader.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := syscall.SetNonblock(int(pipe.Fd()), false); err == nil && reader.Start() == nil {
		go func() { _ = reader.Wait() }()
	}
}
