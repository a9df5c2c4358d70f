package slurmlab

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hpcpool/hpcpool/scripts"
)

// The cluster's fixed places. They are the same for every cluster, since each has its own /run and network.
const (
	Dir       = "/run/slurmlab"
	TokenFile = Dir + "/token"
	Script    = Dir + "/slurm-node.sh"
	StateDir  = Dir + "/hpcpool"
	URL       = "unix://" + restSocket
	Partition = "burst"

	restDir     = "/run/slurmrestd"
	restSocket  = restDir + "/socket"
	headHost    = "head"
	subnet      = "10.77.0."
	headAddress = subnet + "1"
	startLimit  = time.Minute
)

// Machines are the host names of the machines, and so the names of their nodes.
var Machines = []string{"n1", "n2", "n3", "n4", "n5", "n6", "n7", "n8"}

const slurmConf = `ClusterName=lab
SlurmctldHost=head(` + headAddress + `)
SlurmUser=root
StateSaveLocation=` + Dir + `/state
SlurmdSpoolDir=` + Dir + `/spool-%n
SlurmctldPidFile=` + Dir + `/slurmctld.pid
SlurmdPidFile=` + Dir + `/slurmd-%n.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc

AuthAltTypes=auth/jwt
AuthAltParameters=jwt_key=` + Dir + `/jwt.key
SlurmctldParameters=enable_configless
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
MaxNodeCount=32
TreeWidth=65533
ReturnToService=2
SchedulerParameters=sched_interval=1,bf_interval=1,batch_sched_delay=0
NodeName=shape[1-8] CPUs=64 RealMemory=64000 TmpDisk=100 Feature=` + Partition + ` State=FUTURE
NodeSet=borrowed Feature=` + Partition + `
PartitionName=` + Partition + ` Nodes=borrowed Default=YES State=UP

# To notice a dead machine and rerun its job within seconds, and to believe a declared size.
SlurmdTimeout=15
AuthInfo=cred_expire=10
SlurmdParameters=config_overrides
`

// Start brings up munged, slurmctld and slurmrestd, and writes a token to
// [TokenFile]. Slurm's commands then work in this process and its children.
// Each override is a line of slurm.conf, which replaces one with the same key, or
// removes it if it has no value.
func Start(ctx context.Context, overrides ...string) error {
	if err := furnish(); err != nil {
		return err
	}
	if err := errors.Join(os.Mkdir(Dir, 0o755), wire()); err != nil {
		return err
	}
	return StartHead(ctx, overrides...)
}

// StartHead is [Start] for the first process of namespaces that another harness has
// furnished, with a /run of their own and the head's name and address. It makes no machines.
func StartHead(ctx context.Context, overrides ...string) error {
	if os.Getpid() != 1 {
		return errNotIsolated
	}
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	if _, err := scripts.Write(Dir); err != nil {
		return err
	}
	_, cgroupConf, err := forRelease()
	if err != nil {
		return err
	}
	err = errors.Join(
		os.Mkdir(Dir+"/state", 0o700),
		os.Mkdir("/run/munge", 0o755),
		os.WriteFile(Dir+"/slurm.conf", []byte(configuration(overrides)), 0o644),
		os.WriteFile(Dir+"/cgroup.conf", []byte(cgroupConf), 0o644),
		os.WriteFile(Dir+"/munge.key", []byte(rand.Text()+rand.Text()), 0o600),
		os.WriteFile(Dir+"/jwt.key", []byte(rand.Text()+rand.Text()), 0o600),
		// A strict umask would keep slurmrestd's account out.
		os.Chmod(Dir, 0o755), os.Chmod("/run/munge", 0o755), os.Chmod(Dir+"/slurm.conf", 0o644),
		os.Setenv("SLURM_CONF", Dir+"/slurm.conf"),
		// What the lab and its tasks leave behind then goes with the namespaces.
		os.Setenv("TMPDIR", Dir),
	)
	if err != nil {
		return err
	}

	munged := command("munged", "--foreground", "--key-file="+Dir+"/munge.key", "--pid-file="+Dir+"/munged.pid", "--seed-file="+Dir+"/munge.seed")
	if err := serve(ctx, munged, "unix", "/run/munge/munge.socket.2"); err != nil {
		return err
	}
	if err := StartSlurmctld(ctx); err != nil {
		return err
	}
	if err := IssueToken(24 * time.Hour); err != nil {
		return err
	}
	return StartSlurmrestd(ctx)
}

// StartSlurmrestd is part of [Start]. It also brings slurmrestd back after its end.
func StartSlurmrestd(ctx context.Context) error {
	const nobody = 65534 // slurmrestd refuses to run as root.
	plugin, _, err := forRelease()
	if err := errors.Join(err, os.RemoveAll(restSocket), os.MkdirAll(restDir, 0o750), os.Chown(restDir, nobody, 0)); err != nil {
		return err
	}
	rest := command("slurmrestd", "-u", fmt.Sprint(nobody), "-g", fmt.Sprint(nobody), "-a", "rest_auth/jwt", "-s", plugin, "unix:"+restSocket)
	rest.Env = append(os.Environ(), "SLURM_JWT=daemon")
	return serve(ctx, rest, "unix", restSocket)
}

// StartSlurmctld is part of [Start]. It also brings slurmctld back after a shutdown.
func StartSlurmctld(ctx context.Context) error {
	return serve(ctx, command("slurmctld", "-D"), "tcp", headAddress+":6817")
}

func configuration(overrides []string) string {
	kept := slices.DeleteFunc(lines(slurmConf), func(line string) bool {
		key, _, _ := strings.Cut(line, "=")
		return slices.ContainsFunc(overrides, func(override string) bool { return strings.HasPrefix(override, key+"=") })
	})
	all := slices.DeleteFunc(append(kept, overrides...), func(line string) bool { return strings.HasSuffix(line, "=") })
	return strings.Join(all, "\n") + "\n"
}

// forRelease names the part of the API that needs no accounting database, and
// gives the cgroup.conf that keeps slurmd out of the host's cgroups.
func forRelease() (plugin, cgroupConf string, err error) {
	version, err := command("slurmd", "-V").Output()
	switch {
	case bytes.Contains(version, []byte(" 22.05.")):
		return "openapi/v0.0.38", "", err
	case bytes.Contains(version, []byte(" 23.02.")):
		return "openapi/v0.0.39", "", err
	}
	return "openapi/slurmctld", "CgroupPlugin=disabled\n", err
}

// daemons has the latest *os.Process of each name.
var daemons sync.Map

// Daemon returns the latest process of one that has been started, such as "slurmctld".
func Daemon(name string) *os.Process {
	process, _ := daemons.Load(name)
	return process.(*os.Process)
}

// serve starts a daemon, and returns once it listens.
func serve(ctx context.Context, daemon *exec.Cmd, network, address string) error {
	name := filepath.Base(daemon.Path)
	log, err := os.Create(filepath.Join(Dir, name+".log"))
	if err != nil {
		return err
	}
	defer log.Close()
	daemon.Stdout, daemon.Stderr = log, log
	if err := daemon.Start(); err != nil {
		return err
	}
	daemons.Store(name, daemon.Process)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() { cancel(errors.Join(errors.New("it ended"), daemon.Wait())) }()
	err = Await(ctx, func() bool {
		connection, err := new(net.Dialer).DialContext(ctx, network, address)
		return err == nil && connection.Close() == nil
	})
	if err != nil {
		return fmt.Errorf("%s did not start: %w\n%s", name, err, Log(name))
	}
	return nil
}

// Log returns the end of a daemon's log.
func Log(daemon string) string {
	const shown = 6 << 10
	text, _ := os.ReadFile(filepath.Join(Dir, daemon+".log"))
	return string(text[max(0, len(text)-shown):])
}

// IssueToken replaces the token in one step, with one for root.
func IssueToken(lifespan time.Duration) error {
	token, err := run("scontrol", "token", fmt.Sprintf("lifespan=%.0f", lifespan.Seconds()))
	if err != nil {
		return err
	}
	if err := os.WriteFile(TokenFile+".new", []byte(token+"\n"), 0o600); err != nil {
		return err
	}
	return os.Rename(TokenFile+".new", TokenFile)
}

// Await polls until done, since Slurm announces nothing.
func Await(ctx context.Context, done func() bool) error {
	for !done() {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(100 * time.Millisecond):
		}
	}
	return nil
}

// command needs no context: Slurm's commands time out, and its daemons end with the namespace.
func command(program string, args ...string) *exec.Cmd {
	return exec.CommandContext(context.Background(), program, args...)
}

// run returns a command's output, in the cluster's folder.
func run(program string, args ...string) (string, error) {
	var complaints strings.Builder
	c := command(program, args...)
	c.Dir, c.Stderr = Dir, &complaints
	output, err := c.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w: %s", program, strings.Join(args, " "), err, strings.TrimSpace(complaints.String()))
	}
	return strings.TrimSpace(string(output)), nil
}
