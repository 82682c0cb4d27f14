package copies

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// renameHelper lets programs rename folders in an overlay. Without privileges the kernel refuses that,
// with EXDEV, for a folder that is in the lower layer, and git mv and many others then give up.
// So each rename first comes here, through seccomp_unotify(2), and such a folder is moved to the upper layer.
// This restricts nothing: every call goes on as it was made.
type renameHelper struct {
	// isLower tells the folders, by their path in the namespace, that may be in the lower layer.
	isLower  func(dir string) bool
	listener *os.File
	// thread takes work for the one thread that has the filter, which the processes that it starts inherit.
	thread chan func()
}

// renameCalls holds the numbers of an architecture's system calls. One that it lacks repeats another.
type renameCalls struct{ architecture, rename, renameat, renameat2 uint32 }

var calls = map[string]renameCalls{
	"amd64": {unix.AUDIT_ARCH_X86_64, 82, 264, 316},
	"arm64": {unix.AUDIT_ARCH_AARCH64, 38, 38, 276},
}[runtime.GOARCH]

func helpRenames(isLower func(string) bool) (*renameHelper, error) {
	if calls == (renameCalls{}) {
		return nil, fmt.Errorf("they are not built for %s", runtime.GOARCH)
	}
	h := &renameHelper{isLower: isLower, thread: make(chan func())}
	installed := make(chan error)
	go func() {
		runtime.LockOSThread() // never unlocked, so the thread ends with the goroutine
		var err error
		h.listener, err = installFilter()
		installed <- err
		for work := range h.thread {
			work()
		}
	}()
	if err := <-installed; err != nil {
		close(h.thread)
		return nil, fmt.Errorf("seccomp is refused: %w", err)
	}
	go h.serve()
	return h, nil
}

func installFilter() (*os.File, error) {
	const load, jumpIfEqual, answer = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, unix.BPF_RET | unix.BPF_K
	const numberOffset, architectureOffset = 0, 4
	filter := []unix.SockFilter{
		{Code: load, K: architectureOffset},
		{Code: jumpIfEqual, K: calls.architecture, Jf: 4},
		{Code: load, K: numberOffset},
		{Code: jumpIfEqual, K: calls.rename, Jt: 3},
		{Code: jumpIfEqual, K: calls.renameat, Jt: 2},
		{Code: jumpIfEqual, K: calls.renameat2, Jt: 1},
		{Code: answer, K: unix.SECCOMP_RET_ALLOW},
		{Code: answer, K: unix.SECCOMP_RET_USER_NOTIF},
	}
	if os.Geteuid() != 0 {
		if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
			return nil, err
		}
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
	install := func(flags uintptr) (uintptr, unix.Errno) {
		fd, _, failure := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
		return fd, failure
	}
	// From Linux 5.19, a signal need not interrupt a call that is being helped.
	fd, failure := install(flags | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	if failure == unix.EINVAL {
		fd, failure = install(flags)
	}
	if failure != 0 {
		return nil, failure
	}
	if err := unix.SetNonblock(int(fd), true); err != nil {
		return nil, err
	}
	return os.NewFile(fd, "seccomp"), nil
}

func (h *renameHelper) start(start func() (*os.Process, error)) (process *os.Process, err error) {
	done := make(chan struct{})
	h.thread <- func() {
		process, err = start()
		close(done)
	}
	<-done
	return process, err
}

func (h *renameHelper) close() {
	close(h.thread)
	_ = h.listener.Close()
}

// notification and response are struct seccomp_notif and struct seccomp_notif_resp.
type notification struct {
	id                   uint64
	pid, _               uint32
	number, architecture uint32
	_                    uint64
	args                 [6]uint64
}

type response struct {
	id    uint64
	_     int64
	_     int32
	flags uint32
}

// serve returns once the listener is closed.
func (h *renameHelper) serve() {
	connection, err := h.listener.SyscallConn()
	if err != nil {
		return
	}
	_ = connection.Read(func(fd uintptr) (done bool) {
		for isReadable(fd) {
			var call notification
			if _, _, failure := unix.Syscall(unix.SYS_IOCTL, fd, unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&call))); failure != 0 {
				continue // the caller was interrupted
			}
			h.prepare(&call)
			goOn := response{id: call.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
			for failure := unix.EINTR; failure == unix.EINTR; {
				_, _, failure = unix.Syscall(unix.SYS_IOCTL, fd, unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&goOn)))
			}
		}
		return false
	})
}

func isReadable(fd uintptr) bool {
	for {
		poll := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
		if _, err := unix.Poll(poll, 0); err != unix.EINTR {
			return poll[0].Revents&unix.POLLIN != 0
		}
	}
}

func (h *renameHelper) prepare(call *notification) {
	if call.number != calls.renameat && call.number != calls.renameat2 {
		h.prepareFolder(call.pid, unix.AT_FDCWD, call.args[0])
		return
	}
	h.prepareFolder(call.pid, int32(call.args[0]), call.args[1])
	if call.number == calls.renameat2 && call.args[4]&unix.RENAME_EXCHANGE != 0 {
		h.prepareFolder(call.pid, int32(call.args[2]), call.args[3])
	}
}

// prepareFolder looks at the path through the caller's own mounts. If anything fails, the kernel gives its usual answer.
func (h *renameHelper) prepareFolder(pid uint32, dirFD int32, address uint64) {
	memory := make([]byte, unix.PathMax)
	local := []unix.Iovec{{Base: &memory[0]}}
	local[0].SetLen(len(memory))
	_, _ = unix.ProcessVMReadv(int(pid), local, []unix.RemoteIovec{{Base: uintptr(address), Len: len(memory)}}, 0)
	text, _, _ := bytes.Cut(memory, []byte{0})
	name := strings.TrimRight(string(text), "/")
	from, resolve := fmt.Sprintf("/proc/%d/fd/%d", pid, dirFD), uint64(0)
	if strings.HasPrefix(name, "/") {
		from, resolve = fmt.Sprintf("/proc/%d/root", pid), unix.RESOLVE_IN_ROOT
	} else if dirFD == unix.AT_FDCWD {
		from = fmt.Sprintf("/proc/%d/cwd", pid)
	}
	start, err := unix.Open(from, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer func() { _ = unix.Close(start) }()
	fd, err := unix.Openat2(start, name, &unix.OpenHow{Flags: unix.O_PATH | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC, Resolve: resolve})
	if err != nil {
		return
	}
	folder := os.NewFile(uintptr(fd), name)
	defer func() { _ = folder.Close() }()
	dir, _ := os.Readlink(pathOf(folder))
	// An absolute link on the way may have led out of the namespace, to the user's own folder of that name.
	if !h.isLower(dir) || !isSameFolder(pathOf(folder), fmt.Sprintf("/proc/%d/root%s", pid, dir)) {
		return
	}
	parent, err := os.Open(pathOf(folder) + "/..")
	if err != nil {
		return
	}
	defer func() { _ = parent.Close() }()
	_ = moveToUpper(pathOf(parent) + "/" + filepath.Base(dir))
}

func isSameFolder(a, b string) bool {
	x, errX := os.Stat(a)
	y, errY := os.Stat(b)
	return errX == nil && errY == nil && os.SameFile(x, y)
}

// moveToUpper replaces a folder of an overlay with an equal one that is wholly in the upper layer.
func moveToUpper(dir string) error {
	aside := fmt.Sprint(filepath.Dir(dir), "/.detoks-", time.Now().UnixNano())
	if err := moveFolder(dir, aside); err != nil {
		// Nothing may stay aside.
		return cmp.Or(moveFolder(aside, dir), err)
	}
	return os.Rename(aside, dir)
}

// moveFolder moves files one by one, which an overlay allows. to may exist.
func moveFolder(from, to string) error {
	info, err := os.Lstat(from)
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(from)
	err = cmp.Or(err, os.MkdirAll(to, 0o700))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		move := os.Rename
		if entry.IsDir() {
			move = moveFolder
		}
		if err := move(from+"/"+entry.Name(), to+"/"+entry.Name()); err != nil {
			return err
		}
	}
	return cmp.Or(os.Chmod(to, info.Mode()), os.Chtimes(to, time.Time{}, info.ModTime()), os.Remove(from))
}
