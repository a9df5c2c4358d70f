//go:build linux

package e2e

import (
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/testing/testneed"
)

const (
	installMPICH = "install MPICH (Debian: mpich, libmpich-dev)"
	// inNetworkVariable marks a copy of the test program that has a network to itself.
	inNetworkVariable = "E2E_OWN_NETWORK"
	// otherAddress stands for a network card in that network.
	otherAddress = "192.0.2.1"

	// sumProgram has the rank named by its argument fail in the middle of the job.
	sumProgram = `#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
	int rank, size, sum;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	if (argc > 1 && rank == atoi(argv[1])) return 3;
	MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	printf("rank %d (%s) of %d, sum %d\n", rank, getenv("HPCPOOL_RANK"), size, sum);
	return MPI_Finalize();
}
`
)

// inOwnNetwork reports whether the test has a network namespace to itself, which
// it needs because Hydra listens on every interface. If not, it runs it again in one.
func inOwnNetwork(t *testing.T) bool {
	t.Helper()
	if os.Getenv(inNetworkVariable) != "" {
		return true
	}
	testneed.Program(t, installMPICH, "mpiexec.hydra")
	testneed.Program(t, installMPICH, "mpicc.mpich", "mpicc")
	ip := testneed.Program(t, "install iproute2", "ip", "/usr/sbin/ip")
	inside := func(args ...string) *exec.Cmd {
		return exec.CommandContext(context.WithoutCancel(t.Context()), "unshare",
			append([]string{"--map-root-user", "--net", "sh", "-c", `"$0" link set lo up && "$0" addr add ` + otherAddress + ` dev lo && exec "$@"`, ip}, args...)...)
	}
	if inside("true").Run() != nil {
		testneed.Missing(t, "a network namespace", "install util-linux, and allow unprivileged user namespaces")
	}
	again := inside(os.Args[0], "-test.run=^"+t.Name()+"$", "-test.v", "-test.timeout=5m")
	again.Env = append(os.Environ(), inNetworkVariable+"=1")
	if output, err := again.CombinedOutput(); err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()+" ") {
		t.Errorf("%v\n%s", err, output)
	}
	return false
}

func buildSumProgram(t *testing.T) string {
	t.Helper()
	program := filepath.Join(t.TempDir(), "sum")
	compile := exec.CommandContext(t.Context(), testneed.Program(t, installMPICH, "mpicc.mpich", "mpicc"), "-o", program, "-x", "c", "-")
	compile.Stdin = strings.NewReader(sumProgram)
	if output, err := compile.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return program
}

// writeProgram has a shell write the file, since a fork of this process could hold it open while it is run.
func writeProgram(t *testing.T, script string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "program")
	if err := exec.CommandContext(t.Context(), "sh", "-c", `printf '#!/bin/sh\n%s\n' "$1" >"$0" && chmod +x "$0"`, path, script).Run(); err != nil {
		t.Fatal(err)
	}
	return path
}

func answers(t *testing.T, address string) bool {
	t.Helper()
	conn, err := (&net.Dialer{Timeout: 300 * time.Millisecond}).DialContext(t.Context(), "tcp", address)
	if err == nil {
		conn.Close()
	}
	return err == nil
}

const fourSums = "[0] rank 0 (0) of 4, sum 6\n[1] rank 1 (1) of 4, sum 6\n[2] rank 2 (2) of 4, sum 6\n[3] rank 3 (3) of 4, sum 6\n"

// mpiScenarios hold on the lab and on real Mesos alike, with two agents of two CPUs.
func mpiScenarios(program string) map[string]func(execTarget) {
	return map[string]func(execTarget){
		"four ranks": func(e execTarget) {
			p := e.start("--mpi -n 4 --uri "+program, "sh", "-c", "chmod +x sum; exec ./sum")
			wantEnd(e.t, p, 0)
			wantSame(e.t, "stdout", byRank(p.Stdout()), fourSums)
		},
		"a rank fails in the job": func(e execTarget) {
			// Another rank may notice and abort first, so the one to blame is not always known.
			p := e.start("--mpi -n 4", program, "2")
			wantEnd(e.t, p, 10, "the MPI job was stopped: ")
			wantSame(e.t, "ranks that went on", len(p.Lines(" of 4, sum ")), 0)
		},
		"a rank fails before MPI_Init": func(e execTarget) {
			p := e.start("--mpi -n 4 -r 1 --shell", `[ $HPCPOOL_RANK = 3 ] && echo why >&2 && exit 7;`, sleeper)
			wantEnd(e.t, p, 10, "rank 3 failed on cn02", "exit status 7", "retry 1 of 1")
			wantSame(e.t, "the failing rank's lines", len(p.Lines("[3] why")), 2)
			wantProcessesGone(e.t, p.Lines("] up "))
		},
		"Ctrl-C": func(e execTarget) {
			p := e.start("--mpi -n 4", "sh", "-c", sleeper)
			running := p.WaitLines(4, "] up ")
			p.Signal(os.Interrupt)
			wantEnd(e.t, p, 130)
			wantProcessesGone(e.t, running)
		},
	}
}

func TestExecMPI(t *testing.T) {
	t.Parallel()
	if !inOwnNetwork(t) {
		return
	}
	program := buildSumProgram(t)
	scenarios := map[string]func(execLab){
		"arguments and variables": func(l execLab) {
			p := l.start("--mpi -n 2 -p 1 -e K=v --expand", "sh", "-c", `printf '<%s>' "$K" "$HPCPOOL_SIZE" "$HPCPOOL_MESOS_SECRET" "$@"`,
				"sh", ":", "it's $(x) {{rank}}/{{size}}", "", "-n")
			wantEnd(l.t, p, 0)
			wantSame(l.t, "stdout", byRank(p.Stdout()), "[0] <v><2><><:><it's $(x) 0/2><><-n>\n[1] <v><2><><:><it's $(x) 1/2><><-n>\n")
		},
		"no rank waits for input": func(l execLab) {
			p := l.start("--mpi -n 2 --shell", "cat; echo done")
			wantEnd(l.t, p, 0)
			wantSame(l.t, "stdout", byRank(p.Stdout()), "[0] done\n[1] done\n")
		},
		"gathering": func(l execLab) {
			l.Occupy("cn02.lab.example", 1, 0)
			p := l.start("--mpi -n 4 --mpi-gather-time 500ms", program)
			p.WaitLine("waiting to place 4 ranks", "room for only 3")
			seen := l.until("the held offers to be given back", func(s lab.Snapshot) bool { return len(s.Offers) == 0 })
			wantSame(l.t, "launches while short of room", seen.Launches, 0)
			l.Occupy("cn02.lab.example", 0, 0)
			wantEnd(l.t, p, 0)
			wantSame(l.t, "the proxies", execPlacements(l.Snapshot()), []string{"cn01.lab.example 2 200 0", "cn02.lab.example 2 200 0"})
		},
		"a rescinded offer": func(l execLab) {
			l.RescindOnAccept(1)
			wantEnd(l.t, l.start("--mpi -n 4", program), 0, "placing it again", "[3] rank 3")
		},
		"no proxy": func(l execLab) {
			wantEnd(l.t, l.start("--mpi -n 4 --mpi-proxy absent", program), 10, "lab.example] Failed to execute", "the proxy for ranks")
		},
		"not Hydra": func(l execLab) {
			wantEnd(l.t, l.start("--mpi --mpiexec true", program), 1, "did not start as MPICH's Hydra does")
		},
		"a port on the network": func(l execLab) {
			wantEnd(l.t, l.start("--mpi -n 4 --mpi-address "+otherAddress, program), 1, "listen at "+otherAddress, "add --mpi-trust-network")
			wantSame(l.t, "launches without consent", l.Snapshot().Launches, 0)
			wantEnd(l.t, l.start("--mpi -n 4 --mpi-trust-network --mpi-address "+otherAddress, program), 0, "[3] rank 3")
		},
		"a port that cannot be narrowed": func(l execLab) {
			noted := filepath.Join(l.t.TempDir(), "pid")
			wrapper := writeProgram(l.t, `sh -c 'printf "mpiexec $$" >"$0"; exec mpiexec.hydra "$@"' `+noted+` "$@"; exit`)
			wantEnd(l.t, l.start("--mpi --mpiexec "+wrapper, program), 1, "on every interface", "add --mpi-trust-network")
			refused, err := os.ReadFile(noted)
			if err != nil {
				l.t.Fatal(err)
			}
			wantProcessesGone(l.t, []string{string(refused)})
			wantEnd(l.t, l.start("--mpi --mpi-trust-network --mpiexec "+wrapper, program), 0)
		},
		"the port is open at one address until the ranks start": func(l execLab) {
			gate := filepath.Join(l.t.TempDir(), "gate")
			proxy := writeProgram(l.t, `echo "calls $2"; until [ -e `+gate+` ]; do sleep 0.05; done; exec hydra_pmi_proxy "$@"`)
			p := l.start("--mpi --mpi-proxy "+proxy, "sh", "-c", sleeper)
			call := p.WaitLines(1, "calls 127.0.0.1:")[0]
			port := call[strings.LastIndexByte(call, ':'):]
			wantSame(l.t, "an answer at another address", answers(l.t, otherAddress+port), false)
			if err := os.WriteFile(gate, nil, 0o600); err != nil {
				l.t.Fatal(err)
			}
			p.WaitLine("[0] up")
			wantSame(l.t, "an answer once the job runs", answers(l.t, "127.0.0.1"+port), false)
			p.Signal(os.Interrupt)
			wantEnd(l.t, p, 130)
		},
		"SIGKILL": func(l execLab) {
			p := l.start("--mpi -n 4 --reconnect-time 200ms", "sh", "-c", sleeper)
			running := p.WaitLines(4, "] up ")
			p.Kill()
			wantProcessesGone(l.t, running)
			l.until("the framework's removal", func(s lab.Snapshot) bool { return s.Frameworks[0].Removed })
		},
	}
	for name, scenario := range mpiScenarios(program) {
		scenarios[name] = func(l execLab) { scenario(l.execTarget) }
	}
	for name, scenario := range scenarios {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newExecLab(t)
			scenario(l)
			l.wantNothingLeft()
		})
	}
}
