package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/detoks/detoks/internal/app"
	"github.com/detoks/detoks/internal/proc"
	"github.com/detoks/detoks/internal/workspace"
)

// station is one worker process.
type station struct {
	app    *app.App
	server client.Client
	// life ends when the worker is told to stop, and hurry when it is told twice.
	life  context.Context
	hurry <-chan struct{}
	name  string
	// dir holds its checkouts, and mark is on every process that it starts.
	dir, mark string

	mu    sync.Mutex
	stays map[string]*stay
}

// stay is a run's checkout on this worker.
type stay struct {
	open   func() error
	remote *workspace.Remote
	crew   *app.Crew
	// unstaffed is a fault in the configuration, which no retry would put right.
	unstaffed    error
	dir, results string

	key    string
	guests int
	expiry *time.Timer
}

// Work implements cli.Cluster.
func (c *Client) Work(ctx context.Context, slots int, hurry <-chan struct{}) error {
	host, _ := os.Hostname()
	w := &station{app: c.app, server: c.temporal, life: ctx, hurry: hurry, name: fmt.Sprint(os.Getpid(), "@", host), mark: "worker-" + rand.Text()[:12], stays: map[string]*stay{}}
	w.dir = filepath.Join(c.cache, w.mark)
	dismiss, err := watchOver(w.mark, w.dir)
	if err != nil {
		return err
	}
	defer dismiss()

	options := worker.Options{
		MaxConcurrentActivityExecutionSize: slots, DisableEagerActivities: true,
		WorkerStopTimeout: 3 * proc.Grace, DeadlockDetectionTimeout: time.Minute,
	}
	attempts := worker.New(c.temporal, c.queue, options)
	attempts.RegisterWorkflowWithOptions(runWorkflow, workflow.RegisterOptions{Name: workflowName})
	attempts.RegisterActivityWithOptions(w.attempt, activity.RegisterOptions{Name: attemptActivity})
	options.DisableWorkflowWorker = true
	git := worker.New(c.temporal, gitQueue(c.queue), options)
	for name, do := range map[string]any{staffActivity: w.staff, landActivity: w.land, publishActivity: w.publish} {
		git.RegisterActivityWithOptions(do, activity.RegisterOptions{Name: name})
	}
	for _, serving := range []worker.Worker{attempts, git} {
		if err := serving.Start(); err != nil {
			return err
		}
		defer serving.Stop()
	}
	c.app.Notify(fmt.Sprintf("worker %s serves the queue %s with %d slots", w.name, c.queue, slots))
	<-ctx.Done()
	return nil
}

// watchOver starts a process that outlives this one, to clear up after it however it
// ends. Otherwise a killed worker's task would go on beside its rerun elsewhere.
func watchOver(mark, dir string) (dismiss func(), err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	watcher := exec.Command(self, clearUpCommand, mark, dir)
	watcher.Args[0], watcher.SysProcAttr = os.Args[0], &syscall.SysProcAttr{Setsid: true}
	alive, err := watcher.StdinPipe()
	if err != nil {
		return nil, err
	}
	return func() {
		_ = alive.Close()
		_ = watcher.Wait()
	}, watcher.Start()
}

const clearUpCommand = "clear-up"

// clearUp waits for a worker to end, and then stops its processes and removes its files.
func clearUp(worker io.Reader, mark, dir string) error {
	if filepath.Base(dir) != mark {
		return errors.New("that is no worker's folder")
	}
	_, _ = io.Copy(io.Discard, worker)
	proc.Stop([]string{mark}, nil)
	return os.RemoveAll(dir)
}

func (w *station) enter(s *app.Shipment) (*stay, error) {
	w.mu.Lock()
	key := s.ID + s.GraphCommit
	here := w.stays[key]
	if here == nil {
		here = &stay{key: key, dir: filepath.Join(w.dir, rand.Text()[:8])}
		here.open = sync.OnceValue(func() error { return w.open(here, s) })
		w.stays[key] = here
	}
	here.guests++
	w.mu.Unlock()
	if err := here.open(); err != nil {
		w.close(here)
		return nil, err
	}
	return here, nil
}

func (w *station) open(here *stay, s *app.Shipment) (err error) {
	if here.remote, err = openRemote(filepath.Dir(w.dir), s); err != nil {
		return err
	}
	top := filepath.Join(here.dir, "project")
	here.results = filepath.Join(here.dir, "results", s.ID)
	plan, err := fetchPlan(here.remote, s, here.results)
	if err != nil {
		return err
	}
	if err := here.remote.CheckOut(s.Start, top); err != nil {
		return err
	}
	if here.crew, here.unstaffed = w.app.Crew(top, s, plan, filepath.Join(here.dir, "copies"), proc.MarkVariable(w.mark)); here.unstaffed != nil {
		here.crew = &app.Crew{Staffing: &app.Staffing{}}
	}
	return nil
}

// leave keeps a checkout for a while, since the run's next task may come here too.
func (w *station) leave(here *stay) {
	const linger = 10 * time.Minute
	// The configuration is read again, in case it has been put right.
	if here.unstaffed != nil || len(here.crew.Unstaffed) > 0 {
		w.close(here)
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if here.expiry != nil && here.expiry.Stop() {
		here.guests--
	}
	// The timer stands in for this guest until it fires.
	here.expiry = time.AfterFunc(linger, func() { w.close(here) })
}

func (w *station) close(here *stay) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if here.guests--; here.guests == 0 {
		delete(w.stays, here.key)
		_ = os.RemoveAll(here.dir)
	}
}
