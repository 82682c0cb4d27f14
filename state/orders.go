package state

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/detoks/detoks/taskgraph"
)

// This file has what other processes write to a run: decisions and orders. Only the process that holds the Journal acts on them.

// Order is one thing that a user wants of a run: to Tell a Task something, to Stop or Undo it, or to Add tasks.
type Order struct {
	ID   string               `json:"id"`
	Task string               `json:"task,omitempty"`
	Tell string               `json:"tell,omitempty"`
	Stop bool                 `json:"stop,omitempty"`
	Undo bool                 `json:"undo,omitempty"`
	Add  *taskgraph.Extension `json:"add,omitempty"`
	// IsGated is set if it came from a program, so that no approval from before it covers what it asks for.
	IsGated bool `json:"gated,omitempty"`
}

func (r *Run) applyOrder(e *Event) error {
	switch {
	case e.Order == nil:
		return fmt.Errorf("a %q event lacks its order", e.Kind)
	case e.Kind == Ordered:
		r.Orders = append(r.Orders, *e.Order)
	default:
		r.Orders = slices.DeleteFunc(slices.Clone(r.Orders), func(o Order) bool { return o.ID == e.Order.ID })
	}
	return nil
}

// redirectOrders keeps each order with the task that it was given for, when a new plan has changed the ids.
func (r *Run) redirectOrders(renamed map[string]string) {
	newIDs := map[string]string{}
	for id, old := range renamed {
		if old != "" {
			newIDs[old] = id
		}
	}
	r.Orders = slices.Clone(r.Orders)
	for n, order := range r.Orders {
		id, hasMoved := newIDs[order.Task]
		_, isReused := renamed[order.Task]
		if hasMoved {
			r.Orders[n].Task = id
		} else if isReused {
			r.Orders[n].Task = "the former " + order.Task // which is no task's id, so the order is refused
		}
	}
}

// Decide records a person's answer for a task, whether or not the run is going.
func (s *Store) Decide(id, task string, decision Decision) error {
	_, err := s.insert(id, &Event{Kind: Decided, Task: task, Decision: &decision})
	return err
}

func (s *Store) insert(id string, e *Event) (number int64, err error) {
	e.At = time.Now().UnixMicro()
	data, err := s.encode(e)
	if err == nil {
		err = s.db.QueryRow("INSERT INTO events (run, data) SELECT number, ? FROM runs WHERE id = ? RETURNING number", data, id).Scan(&number)
	}
	return number, s.explain(err)
}

// Order records an order. While the run is going and ctx lasts, it then waits to hear whether the run has obeyed.
// An order that has been neither obeyed nor refused stays on record for the run or its resume.
func (s *Store) Order(ctx context.Context, id string, order Order) (isObeyed bool, err error) {
	order.ID = rand.Text()[:10]
	last, err := s.insert(id, &Event{Kind: Ordered, Order: &order})
	for isLive := true; err == nil && isLive && !isObeyed; {
		const pause = 20 * time.Millisecond
		time.Sleep(pause)
		isLive = s.IsLive(id) && ctx.Err() == nil
		var events []Event
		events, last, err = s.eventsOf(id, last, Obeyed)
		for _, e := range events {
			if e.Order.ID == order.ID && e.Reason != "" {
				return false, errors.New(e.Reason)
			}
			isObeyed = isObeyed || e.Order.ID == order.ID
		}
	}
	return isObeyed, err
}

// eventsOf returns the later events of some kinds, and the number of the last event of any.
func (s *Store) eventsOf(id string, after int64, kinds ...Kind) (events []Event, last int64, err error) {
	last, err = s.eventsAfter(id, after, func(data []byte) error {
		isOfKind := func(kind Kind) bool { return bytes.HasPrefix(data, []byte(`{"kind":"`+kind+`"`)) }
		if !slices.ContainsFunc(kinds, isOfKind) {
			return nil
		}
		revealed, err := s.secrets.reveal(data)
		if err != nil {
			revealed, _ = s.secrets.asIs(data) // the sender had a secret that this process lacks
		}
		events = append(events, Event{})
		return json.Unmarshal(revealed, &events[len(events)-1])
	})
	return events, last, err
}

// Poll applies to Run, and returns, the decisions and orders that other processes have recorded since the last call.
func (j *Journal) Poll() (events []Event, err error) {
	events, j.polled, err = j.store.eventsOf(j.Run.ID, j.polled, Decided, Ordered)
	for n := range events {
		err = errors.Join(err, j.Run.Apply(&events[n]))
	}
	return events, err
}
