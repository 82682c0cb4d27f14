package copies

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// namespace is a mount namespace with one overlay, and unless detoks is root a user namespace.
// It lasts as long as these files are open, or a process is in it.
type namespace struct {
	nsenter          string
	user, mount, top *os.File
}

// mounterName is the name under which this program starts itself to make the mount.
// A Go program has threads, and so cannot enter a user namespace once it is running.
const mounterName = "detoks-mount"

const mounted = "mounted"

func init() {
	if len(os.Args) != 4 || os.Args[0] != mounterName {
		return
	}
	if err := mount(os.Args[1], os.Args[2], os.Args[3]); err != nil {
		fmt.Print(err)
		os.Exit(1)
	}
	fmt.Print(mounted)
	_ = os.Stdout.Close()
	_, _ = io.Copy(io.Discard, os.Stdin)
	os.Exit(0)
}

// mount runs in the new namespace, in the folder that holds upper and work.
func mount(lower, target, logs string) error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return fmt.Errorf("mounting is refused: %w", err)
	}
	logsMount, err := -1, error(nil)
	if logs != "" {
		logsMount, err = unix.OpenTree(unix.AT_FDCWD, logs, unix.OPEN_TREE_CLONE)
	}
	if err != nil {
		return fmt.Errorf("cannot open %s: %w", logs, err)
	}
	// Without volatile, unmounting would wait for all that anyone has written to the disk.
	if err := unix.Mount("detoks", target, "overlay", 0, "userxattr,volatile,upperdir=upper,workdir=work,lowerdir="+lower); err != nil {
		return fmt.Errorf("the mount failed: %w", err)
	}
	if logs == "" {
		return nil
	}
	return cmp.Or(
		os.MkdirAll(logs, 0o700),
		unix.MountSetattr(logsMount, "", unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}),
		unix.MoveMount(logsMount, "", unix.AT_FDCWD, logs, unix.MOVE_MOUNT_F_EMPTY_PATH))
}

func mountOverlay(dir, lower, target, logs string) (*namespace, error) {
	n := &namespace{}
	for _, name := range []string{"/bin/nsenter", "/usr/bin/nsenter", "nsenter"} {
		if found, err := exec.LookPath(name); err == nil && n.nsenter == "" {
			n.nsenter = found
		}
	}
	if n.nsenter == "" {
		return nil, errors.New("nsenter, from util-linux, is not installed")
	}
	attributes := &syscall.SysProcAttr{Setsid: true, Cloneflags: unix.CLONE_NEWNS}
	if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 {
		attributes.Cloneflags |= unix.CLONE_NEWUSER
		attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
		// The overlay works with the rights of whoever mounted it.
		attributes.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_CHOWN}
	}
	mounter := &exec.Cmd{Path: "/proc/self/exe", Args: []string{mounterName, lower, target, logs}, Dir: dir, Env: []string{}, SysProcAttr: attributes}
	if _, err := mounter.StdinPipe(); err != nil {
		return nil, err
	}
	output, err := mounter.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := mounter.Start(); err != nil {
		return nil, fmt.Errorf("namespaces are refused: %w", cmp.Or(errors.Unwrap(err), err))
	}
	defer func() {
		_ = mounter.Process.Kill()
		_ = mounter.Wait()
	}()
	if answer, _ := io.ReadAll(output); string(answer) != mounted {
		return nil, errors.New(cmp.Or(string(answer), "the mount failed"))
	}
	process := fmt.Sprint("/proc/", mounter.Process.Pid)
	var failures [3]error
	n.user, failures[0] = os.Open(process + "/ns/user")
	n.mount, failures[1] = os.Open(process + "/ns/mnt")
	n.top, failures[2] = os.Open(process + "/root" + target)
	if err := cmp.Or(failures[:]...); err != nil {
		n.close()
		return nil, err
	}
	return n, nil
}

func pathOf(file *os.File) string { return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), file.Fd()) }

// view is the overlay's top, for a process outside the namespace.
func (n *namespace) view() string { return pathOf(n.top) }

// enter returns the start of a command line that runs a program in a folder of the overlay.
func (n *namespace) enter(within string) []string {
	argv := []string{n.nsenter, "--mount=" + pathOf(n.mount), "--wd=" + filepath.Join(n.view(), within)}
	if os.Geteuid() != 0 {
		argv = append(argv, "--user="+pathOf(n.user), "--preserve-credentials")
	}
	return append(argv, "--")
}

func (n *namespace) close() {
	for _, file := range []*os.File{n.top, n.mount, n.user} {
		_ = file.Close()
	}
}
