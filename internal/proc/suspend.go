package proc

import (
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// suspension is about the whole process, as a signal is.
var suspension struct {
	// The lock is held for writing while detoks is suspended, so that nothing starts meanwhile.
	sync.RWMutex
	total time.Duration
	// running holds the mark of each command that is running, by its session.
	running sync.Map
}

// Suspended returns for how long detoks has been suspended so far.
func Suspended() time.Duration {
	suspension.RLock()
	defer suspension.RUnlock()
	return suspension.total
}

// SuspendTogether makes Ctrl-Z suspend all running commands too, which have no terminal to hear it from.
// It holds until the process ends, since Go cannot give the signal its usual effect back.
var SuspendTogether = sync.OnceFunc(func() {
	// As the session's own group, detoks has no shell that would continue it.
	session, _ := unix.Getsid(0)
	if signal.Ignored(syscall.SIGTSTP) || session == syscall.Getpgrp() {
		return
	}
	requests := make(chan os.Signal, 1)
	signal.Notify(requests, syscall.SIGTSTP)
	go func() {
		for range requests {
			suspend()
		}
	}()
})

func suspend() {
	suspension.Lock()
	defer suspension.Unlock()
	continued := make(chan os.Signal, 1)
	signal.Notify(continued, syscall.SIGCONT)
	defer signal.Stop(continued)

	began := time.Now()
	var stopped []identity
	for session, mark := range suspension.running.Range {
		stopped = append(stopped, (&family{mark: mark.(string), session: session.(int)}).pause()...)
	}
	// If the shell has sent it on meanwhile, stopping now would be for good.
	if len(continued) == 0 {
		_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
	}
	<-continued
	signalAll(stopped, syscall.SIGCONT)
	suspension.total += time.Since(began)
}

// pause stops the family, and looks again for children that were started meanwhile.
func (f *family) pause() (stopped []identity) {
	for range 20 {
		fresh := slices.DeleteFunc(f.members(), func(member identity) bool { return slices.Contains(stopped, member) })
		if len(fresh) == 0 {
			break
		}
		signalAll(fresh, syscall.SIGSTOP)
		stopped = append(stopped, fresh...)
	}
	return stopped
}
