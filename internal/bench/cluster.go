package main

import (
	"fmt"
	"net"
	"syscall"
	"time"
)

// cluster needs Temporal's program. The server, the workers and the remote are all on this machine.
func cluster(b *bench) {
	const tasks, slots, taskTime = 48, 4, 2 * time.Second
	b.build("detoks-cluster")
	b.link("temporal")
	free, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	_, port, _ := net.SplitHostPort(free.Addr().String())
	b.env = []string{"TEMPORAL_ADDRESS=" + free.Addr().String()}
	must(free.Close())

	b.describe(identical(tasks, fmt.Sprint("sleep ", taskTime.Seconds(), " && echo done")))
	b.commit()
	b.once("git", "init", "-q", "--bare", b.dir+".git")
	defer b.background("temporal", "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port, "--db-filename", b.dir+".db",
		"--sqlite-pragma", "journal_mode=wal")()
	b.once("sh", "-c", "until temporal workflow count; do sleep 0.2; done")

	fmt.Printf("\n%d independent tasks of %v, on workers of %d slots\n", tasks, taskTime, slots)
	var single time.Duration
	for started, workers := 0, 1; workers <= 4; workers *= 2 {
		for ; started < workers; started++ {
			defer b.background("detoks-cluster", "worker", "--slots", fmt.Sprint(slots))()
		}
		r := b.compare(min(*rounds, 3),
			[]string{"detoks-cluster", "run", "--remote", b.dir + ".git", "-f", "graph.yaml"},
			[]string{"detoks", "run", "-j", fmt.Sprint(workers * slots), "-f", "graph.yaml"})
		if workers == 1 {
			single = r[0].wall
		}
		waves := time.Duration(tasks / workers / slots)
		fmt.Printf("  %d workers  %.2f s, %.2fx;  local %.2f s;  overhead per task %d ms, local %d ms\n", workers, r[0].wall.Seconds(), ratio(single, r[0].wall),
			r[1].wall.Seconds(), (r[0].wall/waves - taskTime).Milliseconds(), (r[1].wall/waves - taskTime).Milliseconds())
	}
}

func (b *bench) background(argv ...string) (stop func()) {
	cmd := b.command(argv...)
	must(cmd.Start())
	return func() {
		must(cmd.Process.Signal(syscall.SIGTERM))
		_ = cmd.Wait()
	}
}
