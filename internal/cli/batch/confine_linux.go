package batch

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// tieToThisProcess keeps Ctrl-C from reaching mpiexec first, and ends it if we die.
// Its whole group is killed, since the command may be only a wrapper around it.
func tieToThisProcess(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
}

// Hydra binds its port to every interface whatever it is told, and keeps it open
// to the end. As mpiexec's parent we may put a packet filter on that socket.
// Connections that are already made keep the filter that they began with.

var dropPacket = unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K}

// narrowPort has mpiexec answer only at one address.
func narrowPort(pid int, address string) error {
	ip := net.ParseIP(address).To4()
	if ip == nil || !isOwn(ip) {
		return fmt.Errorf("%s is not an IPv4 address of this machine", address)
	}
	const destination = 1<<32 - 0x100000 + 16 // SKF_NET_OFF, and the place in an IPv4 header
	return filterPort(pid,
		unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: destination},
		unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: binary.BigEndian.Uint32(ip), Jf: 1},
		unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: math.MaxUint32},
		dropPacket)
}

// shutPort has mpiexec take no more connections.
func shutPort(pid int) error { return filterPort(pid, dropPacket) }

func isOwn(ip net.IP) bool {
	own, _ := net.InterfaceAddrs() // With none, the port is left as it is.
	return ip.IsLoopback() || slices.ContainsFunc(own, func(a net.Addr) bool {
		network, ok := a.(*net.IPNet)
		return ok && network.IP.Equal(ip)
	})
}

func filterPort(pid int, filter ...unix.SockFilter) error {
	listener, err := listenerOf(pid)
	if err != nil {
		return fmt.Errorf("reaching mpiexec's socket: %w", err)
	}
	defer unix.Close(listener)
	return unix.SetsockoptSockFprog(listener, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]})
}

// listenerOf returns a copy of a child's listening socket.
func listenerOf(pid int) (int, error) {
	process, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return 0, err
	}
	defer unix.Close(process)
	entries, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	if err != nil {
		return 0, err
	}
	for _, entry := range entries {
		number, _ := strconv.Atoi(entry.Name()) // Every name there is one.
		fd, err := unix.PidfdGetfd(process, number, 0)
		if errors.Is(err, unix.EBADF) {
			continue // closed meanwhile
		} else if err != nil {
			return 0, err
		}
		if listens, _ := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_ACCEPTCONN); listens == 1 {
			return fd, nil
		}
		_ = unix.Close(fd)
	}
	return 0, errors.New("it has none, so it may be a wrapper")
}
