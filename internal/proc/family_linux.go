package proc

import (
	"bytes"
	"hash/fnv"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

func processes() []process {
	entries, _ := os.ReadDir("/proc")
	var all []process
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if p, alive := inspect(pid); alive {
				all = append(all, p)
			}
		}
	}
	return all
}

// inspect reads /proc/PID/stat, as proc_pid_stat(5) lays it out.
func inspect(pid int) (p process, alive bool) {
	const state, parent, session, threads, startTime = 0, 1, 3, 17, 19
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) <= startTime || fields[state][0] == 'Z' && string(fields[threads]) <= "1" {
		return process{}, false
	}
	p.pid = pid
	p.parent, _ = strconv.Atoi(string(fields[parent]))
	p.session, _ = strconv.Atoi(string(fields[session]))
	p.born, _ = strconv.ParseUint(string(fields[startTime]), 10, 64)
	return p, true
}

// brand also writes the mark into RLIMIT_LOCKS, which Linux has not enforced since
// 2.4 and which is inherited even by a daemon that clears its environment.
func brand(pid int, mark string) {
	_ = unix.Prlimit(pid, unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: limitFor(mark), Max: unix.RLIM_INFINITY}, nil)
}

func limitFor(mark string) uint64 {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(mark))
	return hash.Sum64()>>2 | 1<<62
}

func isMarked(pid int, mark string) bool {
	var limit unix.Rlimit
	if unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit) == nil && limit.Cur == limitFor(mark) {
		return true
	}
	environ, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
	return bytes.Contains(append([]byte{0}, environ...), []byte("\x00"+MarkVariable(mark)+"\x00"))
}
