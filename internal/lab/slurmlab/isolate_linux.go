package slurmlab

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Install says how to get what [Missing] names.
const Install = "as root, with Slurm installed; on Debian: apt-get install --no-install-recommends " +
	"slurmctld slurmd slurmrestd slurm-client slurm-wlm-jwt-plugin munge iproute2 mpich libmpich-dev"

const (
	isolatedVariable = "SLURMLAB_ISOLATED"
	namespaces       = syscall.CLONE_NEWNET | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID | syscall.CLONE_NEWUTS
)

var errNotIsolated = errors.New("this process has no namespaces of its own, so a cluster would disturb the machine")

// Missing names the first thing that this process lacks to run a cluster, or is empty.
func Missing() string {
	if os.Geteuid() != 0 {
		return "root"
	}
	for _, program := range []string{"slurmctld", "slurmd", "slurmrestd", "scontrol", "sbatch", "munged", "ip", "nsenter", "unshare"} {
		if _, err := exec.LookPath(program); err != nil {
			return program
		}
	}
	probe := command("true")
	probe.SysProcAttr = &syscall.SysProcAttr{Cloneflags: namespaces}
	if probe.Run() != nil {
		return "the right to make namespaces"
	}
	return ""
}

// Isolate makes a command the first process of new namespaces, in which it may
// call [Start]. Variables that point at a real cluster are left out.
func Isolate(c *exec.Cmd) {
	c.Env = slices.DeleteFunc(c.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "SLURM") || strings.HasPrefix(variable, "SBATCH_")
	})
	c.Env = append(c.Env, isolatedVariable+"=1")
	c.SysProcAttr = &syscall.SysProcAttr{Cloneflags: namespaces, Pdeathsig: syscall.SIGKILL}
}

// Isolated reports whether this process was started as [Isolate] arranges.
func Isolated() bool { return os.Getpid() == 1 && os.Getenv(isolatedVariable) != "" }

// furnish gives the namespaces their own /proc, /run and host name.
func furnish() error {
	if !Isolated() {
		return errNotIsolated
	}
	// This comes first, or the mounts below would show on the host.
	if err := syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("making mounts private: %w", err)
	}
	return errors.Join(
		syscall.Mount("proc", "/proc", "proc", 0, ""),
		syscall.Mount("tmpfs", "/run", "tmpfs", 0, "mode=755"),
		syscall.Sethostname([]byte(headHost)),
	)
}

// wire joins the head and a network namespace for each machine by a bridge.
// Every slurmd listens on the same port, so they cannot share one.
func wire() error {
	hosts := "127.0.0.1 localhost\n" + headAddress + " " + headHost + "\n"
	steps := []string{"link set lo up", "link add br0 type bridge", "addr add " + headAddress + "/24 dev br0", "link set br0 up"}
	for i, name := range Machines {
		address := fmt.Sprintf("%s%d", subnet, 11+i)
		hosts += address + " " + name + "\n"
		steps = append(steps,
			"netns add "+name,
			"link add v"+name+" type veth peer name eth0 netns "+name,
			"link set v"+name+" master br0 up",
			"-n "+name+" addr add "+address+"/24 dev eth0",
			"-n "+name+" link set eth0 up",
			"-n "+name+" link set lo up")
	}
	for _, step := range steps {
		if _, err := run("ip", strings.Fields(step)...); err != nil {
			return err
		}
	}
	path := filepath.Join(Dir, "hosts")
	if err := os.WriteFile(path, []byte(hosts), 0o644); err != nil {
		return err
	}
	return syscall.Mount(path, "/etc/hosts", "", syscall.MS_BIND, "")
}

// Enter returns the arguments that run a command on a machine: with its network, which MPI
// looks up in /sys, its host name, and its own folder for the node script's lock.
func Enter(machine string) []string {
	const settle = `set -e; echo "$0" >/proc/sys/kernel/hostname
		mkdir -p /run/hpcpool-node /run/sys; mount -t tmpfs none /run/hpcpool-node; mount -t sysfs -o ro sysfs /run/sys
		for part in class/net devices/virtual/net; do mount --bind /run/sys/$part /sys/$part; done; exec "$@"`
	return []string{"nsenter", "--net=/run/netns/" + machine, "unshare", "--uts", "--mount", "sh", "-c", settle, machine}
}
