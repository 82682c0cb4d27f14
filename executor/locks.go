package executor

import (
	"context"
	"slices"
	"sync"
)

// Locks keeps a check of a merged result apart from the attempts and checks that share a lock with its task.
// The scheduler does that for attempts alone. A nil *Locks holds nothing.
type Locks struct{ byName sync.Map }

// hold waits for the locks, in one order for all, unless ctx ends first.
func (l *Locks) hold(ctx context.Context, names []string) (release func()) {
	if l == nil {
		return func() {}
	}
	var held []chan struct{}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		stored, _ := l.byName.LoadOrStore(name, make(chan struct{}, 1))
		select {
		case stored.(chan struct{}) <- struct{}{}:
			held = append(held, stored.(chan struct{}))
		case <-ctx.Done():
		}
	}
	return func() {
		for _, lock := range held {
			<-lock
		}
	}
}
