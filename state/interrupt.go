package state

import (
	"context"
	"path/filepath"
	"time"
)

// Another process asks a run to stop by holding a lock. Unlike an order, that ends with the asker. The run
// removes the lock's file as it ends, so that an asker who has not noticed yet does not stop a resume.

const livenessInterval = 100 * time.Millisecond

func (s *Store) interruptLock(id string) string { return filepath.Join(s.RunDir(id), "interrupt") }

// Await returns once the run is not going, or ctx has ended.
func (s *Store) Await(ctx context.Context, id string) {
	for s.IsLive(id) && ctx.Err() == nil {
		time.Sleep(livenessInterval)
	}
}

// Interrupt asks a run to stop as at Ctrl-C, and awaits it.
func (s *Store) Interrupt(ctx context.Context, id string) error {
	lock := s.interruptLock(id)
	release, err := Lock(ctx, lock, true)
	if err != nil {
		return err
	}
	defer release()
	for s.IsLive(id) && isClaimed(lock) && ctx.Err() == nil {
		time.Sleep(livenessInterval)
	}
	return nil
}

// Interruptible returns a context that also ends when another process calls Interrupt.
func (j *Journal) Interruptible(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(parent)
	lock := j.store.interruptLock(j.Run.ID)
	go func() {
		defer cancel()
		for ctx.Err() == nil && !isClaimed(lock) {
			time.Sleep(livenessInterval)
		}
	}()
	return ctx, cancel
}
