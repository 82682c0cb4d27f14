package proc

import (
	"os"
	"sync"
	"syscall"
	"time"
)

// identity tells a process from a later one with the same pid.
type identity struct {
	pid  int
	born uint64
}

type process struct {
	identity
	parent, session int
}

// family is every process that one attempt started: those with its mark, those
// in its session, and the descendants of either.
type family struct {
	mark string
	// session is 0 for an attempt of a detoks that has died.
	session int
	// known remembers verdicts, since a child loses its ancestry when its parent exits.
	known map[identity]bool
}

// Stop ends the processes that are left of attempts with these marks, and reports whether there were any.
func Stop(marks []string, hurry <-chan struct{}) bool {
	found := make(chan bool, len(marks))
	var stopping sync.WaitGroup
	for _, mark := range marks {
		stopping.Go(func() {
			if (&family{mark: mark}).stop(hurry) {
				found <- true
			}
		})
	}
	stopping.Wait()
	return len(found) > 0
}

// IsRunning reports whether any process is left of the attempt with this mark.
func IsRunning(mark string) bool { return len((&family{mark: mark}).members()) > 0 }

var ownBirth = sync.OnceValue(func() uint64 {
	self, _ := inspect(os.Getpid())
	return self.born
})

func (f *family) members() []identity {
	if f.known == nil {
		f.known = map[identity]bool{}
	}
	all := processes()
	children := map[int][]process{}
	var queue []process
	for _, p := range all {
		children[p.parent] = append(children[p.parent], p)
		isInSession := f.session != 0 && p.session == f.session
		// Reading a mark is slow, and what is older than this detoks cannot be from an attempt that it began.
		mayBeMarked := f.session == 0 || p.born >= ownBirth()
		if f.known[p.identity] || isInSession || mayBeMarked && isMarked(p.pid, f.mark) {
			queue = append(queue, p)
		}
	}
	var members []identity
	seen := map[int]bool{os.Getpid(): true}
	for ; len(queue) > 0; queue = queue[1:] {
		if p := queue[0]; !seen[p.pid] {
			seen[p.pid], f.known[p.identity] = true, true
			members, queue = append(members, p.identity), append(queue, children[p.pid]...)
		}
	}
	return members
}

// stop asks the family to end and kills what is left after the grace. It reports whether there was anyone.
func (f *family) stop(hurry <-chan struct{}) bool {
	members := f.members()
	if len(members) == 0 {
		return false
	}
	// Only once: what starts after this is a task tidying up.
	signalAll(members, syscall.SIGTERM)
	signalAll(members, syscall.SIGCONT)
	grace := time.After(Grace)
	for pause, patient := 2*time.Millisecond, true; patient && len(members) > 0; pause = min(2*pause, 50*time.Millisecond) {
		select {
		case <-grace:
			patient = false
		case <-hurry:
			patient = false
		case <-time.After(pause):
		}
		members = f.members()
	}
	// Bounded, since a process in uninterruptible sleep or of another user does not die.
	for round := 0; len(members) > 0 && round < 200; round++ {
		signalAll(members, syscall.SIGKILL)
		time.Sleep(5 * time.Millisecond)
		members = f.members()
	}
	return true
}

func signalAll(members []identity, signal syscall.Signal) {
	for _, member := range members {
		// On Linux the handle pins the process, so checking after taking it leaves no race.
		handle, err := os.FindProcess(member.pid)
		if err != nil {
			continue
		}
		if now, alive := inspect(member.pid); alive && now.identity == member {
			_ = handle.Signal(signal)
		}
		_ = handle.Release()
	}
}
