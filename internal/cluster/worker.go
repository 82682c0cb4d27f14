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

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/internal/app"
	"github.com/detoks/detoks/internal/disk"
	"github.com/detoks/detoks/internal/proc"
	"github.com/detoks/detoks/internal/workspace"
)

// deadlockAfter is how long a workflow may compute. The SDK's one second is too short on a busy machine.
const deadlockAfter = time.Minute

// machine is one worker process.
type machine struct {
	app    *app.App
	server client.Client
	// life ends when the worker is told to stop, and hurry when it is told twice.
	life  context.Context
	hurry <-chan struct{}
	name  string
	slots int
	// dir holds its checkouts, and mark is on every process that it starts.
	dir, mark string

	mu        sync.Mutex
	checkouts map[string]*checkout
}

// checkout is a run's checkout on this worker.
type checkout struct {
	open   func() error
	remote *workspace.Remote
	run    *app.RemoteRun
	// misconfigured is a fault in the configuration, which no retry would put right.
	misconfigured error
	dir, results  string

	key    string
	users  int
	expiry *time.Timer
}

// Work is as the command line's Cluster describes it.
func (c *Client) Work(ctx context.Context, slots int, hurry <-chan struct{}) error {
	host, _ := os.Hostname()
	w := &machine{app: c.app, server: c.temporal, life: ctx, hurry: hurry, slots: slots, name: fmt.Sprint(os.Getpid(), "@", host), mark: "worker-" + rand.Text()[:12], checkouts: map[string]*checkout{}}
	w.dir = filepath.Join(c.cache, w.mark)
	dismiss, err := watchOver(w.mark, w.dir)
	if err != nil {
		return err
	}
	defer dismiss()

	options := worker.Options{
		MaxConcurrentActivityExecutionSize: slots, DisableEagerActivities: true,
		WorkerStopTimeout: 3 * proc.Grace, DeadlockDetectionTimeout: deadlockAfter,
	}
	attempts := worker.New(c.temporal, c.queue, options)
	attempts.RegisterWorkflowWithOptions(runWorkflow, workflow.RegisterOptions{Name: workflowName})
	attempts.RegisterActivityWithOptions(w.attempt, activity.RegisterOptions{Name: attemptActivity})
	options.DisableWorkflowWorker = true
	git := worker.New(c.temporal, gitQueue(c.queue), options)
	for name, do := range map[string]any{
		assignActivity: w.assign, extendActivity: w.extend, landActivity: w.land, publishActivity: w.publish, branchActivity: w.branch,
	} {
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

// IsClearUp reports whether the program was started by a worker, to clear up after it.
func IsClearUp(args []string) bool { return len(args) == 3 && args[0] == clearUpCommand }

// ClearUp waits for the worker to end, and then stops its processes and removes its files.
func ClearUp(worker io.Reader, args []string) error {
	mark, dir := args[1], args[2]
	if filepath.Base(dir) != mark {
		return errors.New("that is no worker's folder")
	}
	_, _ = io.Copy(io.Discard, worker)
	proc.Stop([]string{mark}, nil)
	return disk.RemoveAll(dir)
}

func (w *machine) enter(s *app.Shipment) (*checkout, error) {
	w.mu.Lock()
	key := s.ID + s.GraphCommit
	here := w.checkouts[key]
	if here == nil {
		here = &checkout{key: key, dir: filepath.Join(w.dir, rand.Text()[:8])}
		here.open = sync.OnceValue(func() error { return w.open(here, s) })
		w.checkouts[key] = here
	}
	here.users++
	w.mu.Unlock()
	if err := here.open(); err != nil {
		w.close(here)
		return nil, err
	}
	return here, nil
}

func (w *machine) open(here *checkout, s *app.Shipment) (err error) {
	here.remote, err = openRemote(filepath.Dir(w.dir), s)
	if err != nil {
		return err
	}
	top := filepath.Join(here.dir, "project")
	here.results = filepath.Join(here.dir, "results", s.ID)
	plan, err := fetchPlan(here.remote, s)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(here.results, 0o700); err != nil {
		return err
	}
	if err := here.remote.CheckOut(s.Start, top); err != nil {
		return err
	}
	here.run, here.misconfigured = w.app.OpenRemoteRun(top, s, plan.Graph, filepath.Join(here.dir, "copies"), proc.MarkVariable(w.mark))
	if here.misconfigured != nil {
		here.run = &app.RemoteRun{AssignedPlan: &executor.AssignedPlan{}}
	}
	return nil
}

// leave keeps a checkout for a while, since the run's next task may come here too.
func (w *machine) leave(here *checkout) {
	const linger = 10 * time.Minute
	// The configuration is read again, in case it has been put right.
	if here.misconfigured != nil || len(here.run.Unassigned) > 0 {
		w.close(here)
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if here.expiry != nil && here.expiry.Stop() {
		here.users--
	}
	// The timer stands in for this user until it fires.
	here.expiry = time.AfterFunc(linger, func() { w.close(here) })
}

func (w *machine) close(here *checkout) {
	w.mu.Lock()
	defer w.mu.Unlock()
	here.users--
	if here.users == 0 {
		delete(w.checkouts, here.key)
		_ = disk.RemoveAll(here.dir)
	}
}
