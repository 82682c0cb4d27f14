package view

import (
	"context"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// readLine reads a line at a terminal, and with pasted all that come with it. It reads nothing once it
// has returned, so that what is typed next goes to the board or to an editor.
func readLine(ctx context.Context, terminal *os.File, pasted bool) (text string, typed bool) {
	buffer := make([]byte, 4096)
	for ctx.Err() == nil && (pasted || !typed) {
		if !readable(terminal, 30*time.Millisecond) {
			if typed {
				break
			}
			continue
		}
		n, err := terminal.Read(buffer)
		text += string(buffer[:n])
		if err != nil {
			break
		}
		typed = true
	}
	return text, typed && ctx.Err() == nil
}

// readable uses select, since poll does not work on a terminal in macOS.
func readable(file *os.File, within time.Duration) bool {
	var set unix.FdSet
	set.Set(int(file.Fd()))
	n, err := unix.Select(int(file.Fd())+1, &set, nil, nil, new(unix.NsecToTimeval(within.Nanoseconds())))
	return n > 0 || err != nil && err != unix.EINTR
}
