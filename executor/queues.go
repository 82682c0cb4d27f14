package executor

import (
	"container/heap"
	"slices"
)

// queues holds the ready tasks: by the place that they need, or parked behind
// a lock. No task is looked at again until what it lacks has been freed.
type queues struct {
	precedes  func(a, b int) bool
	byPlace   [InCopy + 1]queue
	resources map[string]*resource
}

// claim is one slot of a lock or of a runner.
type claim struct {
	name     string
	capacity int
}

type resource struct {
	holders []int
	parked  queue
}

func (q *queues) init(precedes func(a, b int) bool) {
	q.precedes, q.resources = precedes, map[string]*resource{}
	for place := range q.byPlace {
		q.byPlace[place].precedes = precedes
	}
}

func (q *queues) push(i int, place Place) { heap.Push(&q.byPlace[place], i) }

func (q *queues) pop(place Place) { heap.Pop(&q.byPlace[place]) }

// all returns every queue, in no order.
func (q *queues) all() (all []*queue) {
	for place := range q.byPlace {
		all = append(all, &q.byPlace[place])
	}
	for _, r := range q.resources {
		all = append(all, &r.parked)
	}
	return all
}

// reorder is needed when the order of tasks has changed.
func (q *queues) reorder() {
	for _, each := range q.all() {
		heap.Init(each)
	}
}

// remove takes a task out, and passes its turn on.
func (q *queues) remove(i int, claims []claim, placeOf func(int) Place) {
	for _, each := range q.all() {
		if at := slices.Index(each.tasks, i); at >= 0 {
			heap.Remove(each, at)
		}
	}
	q.offer(claims, placeOf)
}

// best returns the first task among those that head a place's queue, and whose place is free.
func (q *queues) best(isPlaceFree func(i int) bool) (best int, found bool) {
	for place := range q.byPlace {
		tasks := q.byPlace[place].tasks
		if len(tasks) > 0 && isPlaceFree(tasks[0]) && (!found || q.precedes(tasks[0], best)) {
			best, found = tasks[0], true
		}
	}
	return best, found
}

// any reports whether the first task of some place passes the test.
func (q *queues) any(test func(i int) bool) bool {
	return slices.ContainsFunc(q.byPlace[:], func(place queue) bool { return len(place.tasks) > 0 && test(place.tasks[0]) })
}

func (q *queues) resource(name string) *resource {
	if q.resources[name] == nil {
		q.resources[name] = &resource{parked: queue{precedes: q.precedes}}
	}
	return q.resources[name]
}

// acquire takes all of a task's claims, or parks it behind one that is full.
func (q *queues) acquire(i int, claims []claim, placeOf func(int) Place) bool {
	for _, c := range claims {
		if r := q.resource(c.name); len(r.holders) >= c.capacity {
			heap.Push(&r.parked, i)
			q.offer(claims, placeOf)
			return false
		}
	}
	for _, c := range claims {
		r := q.resource(c.name)
		r.holders = append(r.holders, i)
	}
	return true
}

func (q *queues) release(i int, claims []claim, placeOf func(int) Place) {
	for _, c := range claims {
		r := q.resource(c.name)
		r.holders = slices.DeleteFunc(r.holders, func(holder int) bool { return holder == i })
	}
	q.offer(claims, placeOf)
}

// offer wakes the next task behind each claim that has room. A woken task that
// does not take its turn must pass it on, or those behind it would wait for ever.
func (q *queues) offer(claims []claim, placeOf func(int) Place) {
	for _, c := range claims {
		if r := q.resource(c.name); len(r.holders) < c.capacity && r.parked.Len() > 0 {
			next := heap.Pop(&r.parked).(int)
			q.push(next, placeOf(next))
		}
	}
}

type queue struct {
	tasks    []int
	precedes func(a, b int) bool
}

func (q *queue) Len() int           { return len(q.tasks) }
func (q *queue) Less(a, b int) bool { return q.precedes(q.tasks[a], q.tasks[b]) }
func (q *queue) Swap(a, b int)      { q.tasks[a], q.tasks[b] = q.tasks[b], q.tasks[a] }
func (q *queue) Push(task any)      { q.tasks = append(q.tasks, task.(int)) }

func (q *queue) Pop() any {
	last := q.tasks[len(q.tasks)-1]
	q.tasks = q.tasks[:len(q.tasks)-1]
	return last
}
