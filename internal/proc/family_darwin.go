package proc

import (
	"bytes"

	"golang.org/x/sys/unix"
)

func processes() []process {
	infos, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	var all []process
	for i := range infos {
		if p, alive := processOf(&infos[i]); alive {
			all = append(all, p)
		}
	}
	return all
}

func inspect(pid int) (p process, alive bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return process{}, false
	}
	return processOf(info)
}

func processOf(info *unix.KinfoProc) (p process, alive bool) {
	const zombie = 5 // SZOMB in <sys/proc.h>
	p.pid, p.parent = int(info.Proc.P_pid), int(info.Eproc.Ppid)
	p.born = uint64(info.Proc.P_starttime.Nano())
	p.session, _ = unix.Getsid(p.pid)
	return p, p.pid > 0 && info.Proc.P_stat != zombie
}

// brand does nothing: macOS cannot set another process's limits.
func brand(int, string) {}

func isMarked(pid int, mark string) bool {
	// The arguments, then the environment, each ended by a NUL.
	words, _ := unix.SysctlRaw("kern.procargs2", pid)
	return bytes.Contains(words, []byte("\x00"+MarkVariable(mark)+"\x00"))
}
