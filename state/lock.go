package state

import (
	"context"
	"errors"
	"os"
	"sync"
	"syscall"
	"time"
)

// ErrLive means that another process is running the run.
var ErrLive = errors.New("still running in another process")

const lockPoll = 5 * time.Millisecond

// Lock waits for a lock on a file, shared or exclusive. The system drops it
// when the process dies, so there is never one to clear by hand.
func Lock(ctx context.Context, path string, exclusive bool) (release func(), err error) {
	mode := syscall.LOCK_SH
	if exclusive {
		mode = syscall.LOCK_EX
	}
	for {
		release, err = tryLock(path, mode)
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return release, err
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(lockPoll):
		}
	}
}

func tryLock(path string, mode int) (release func(), err error) {
	fd, err := syscall.Open(path, syscall.O_CREAT|syscall.O_RDONLY|syscall.O_CLOEXEC, 0o600)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	if err := syscall.Flock(fd, mode|syscall.LOCK_NB); err != nil {
		_ = syscall.Close(fd)
		return nil, &os.PathError{Op: "lock", Path: path, Err: err}
	}
	return sync.OnceFunc(func() {
		// A child between fork and exec shares the descriptor, so closing alone may not unlock.
		_ = syscall.Flock(fd, syscall.LOCK_UN)
		_ = syscall.Close(fd)
	}), nil
}

// claim takes an exclusive lock. It waits for processes that are only asking isClaimed.
func claim(path string) (release func(), err error) {
	for {
		release, err = tryLock(path, syscall.LOCK_EX)
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return release, err
		}
		if isClaimed(path) {
			return nil, ErrLive
		}
		time.Sleep(lockPoll)
	}
}

func isClaimed(path string) bool {
	release, err := tryLock(path, syscall.LOCK_SH)
	if err == nil {
		release()
	}
	return errors.Is(err, syscall.EWOULDBLOCK)
}
