package command

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/testing/testbin"
	"github.com/hpcpool/hpcpool/internal/testing/testneed"
)

// startPostgres starts a server that listens only on a socket in the site's folder.
func startPostgres(s *site) queue {
	const install = "on Debian: apt-get install postgresql"
	packaged, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	initdb := testneed.Program(s.t, install, append(packaged, "initdb")...)
	testneed.Program(s.t, install, "psql")

	var asOwner []string
	s.mkdir("postgres", 0o700)
	if os.Geteuid() == 0 {
		// The server refuses to run as root.
		asOwner = []string{"setpriv", "--reuid=nobody", "--regid=65534", "--clear-groups", "--pdeathsig=QUIT"}
		s.output("", "chown", "nobody", s.path("postgres"))
	}
	data := s.path("postgres")
	s.output("", append(asOwner, initdb, "--no-sync", "--auth=trust", "--username=test", "--encoding=UTF8", "--locale=C", data)...)
	server := testbin.StartCommand(s.t, s.command(append(asOwner,
		filepath.Join(filepath.Dir(initdb), "postgres"), "-D", data, "-k", data, "-p", "5432", "-c", "listen_addresses=", "-F")...))
	s.t.Cleanup(func() {
		server.Signal(syscall.SIGQUIT)
		server.Wait()
	})
	server.WaitLine("ready to accept connections")

	s.write("services", "[hpcpool]\nhost="+data+"\nport=5432\nuser=test\ndbname=postgres\n")
	s.sql(`\i ` + s.install("postgres", "schema.sql"))
	return queue{
		head: append(s.withService(), s.install("postgres", "head")), worker: s.install("postgres", "worker.sh"),
		onMachine: func(string) []string { return s.withService() },
		submit: func(script, group string) func() bool {
			id := s.sql(fmt.Sprintf("INSERT INTO hpcpool.jobs (command, queue, cores) VALUES ('%s', '%s', %d) RETURNING id", script, group, machineCores))
			return func() bool { return s.row(id, "state, attempts") == "succeeded|1" }
		},
	}
}

// withService also keeps a developer's own service from being used.
func (s *site) withService() []string {
	return []string{"env", "-u", "PGSERVICE", "-u", "PGHOSTADDR", "PGSERVICEFILE=" + s.path("services")}
}

func (s *site) sql(statements string) string {
	s.t.Helper()
	return s.output(statements, append(s.withService(), "psql", "-XqAt", "-v", "ON_ERROR_STOP=1", "service=hpcpool")...)
}

func (s *site) row(id, columns string) string {
	s.t.Helper()
	return s.sql("SELECT " + columns + " FROM hpcpool.jobs WHERE id = " + id)
}

func (s *site) awaitRow(id, columns, want string) {
	s.t.Helper()
	testbin.Await(s.t, "job "+id+" to have "+want, func() bool { return s.row(id, columns) == want })
}

func (s *site) joinAndResume() *testbin.Process {
	s.t.Helper()
	const host = "cn1"
	worker := s.join(host)
	s.awaitNode(host, hpcclient.Offline, hpcclient.Idle)
	s.ask("resume", `{"names": ["`+host+`"]}`)
	return worker
}

func TestTheTablesWorkerRecordsEndsAndObeysCancelling(t *testing.T) {
	s := newSite(t, startPostgres)
	s.joinAndResume()
	s.wantEnd(s.join("cn1"), 15, "cn1 could not be added")

	tooLarge := s.sql("INSERT INTO hpcpool.jobs (command, cores) VALUES ('true', 3) RETURNING id")
	failing := s.sql(`INSERT INTO hpcpool.jobs (command) VALUES (E'# it''s é\n' || repeat(' ', 200000) || 'exit $((JOB_CORES + 6))') RETURNING id`)
	s.awaitRow(failing, "state, exit_code", "failed|7")

	j := s.startJob(hpcclient.DefaultKey)
	s.ask("remove", `{"names": ["cn1"]}`)
	s.awaitNode("cn1", hpcclient.Online, hpcclient.Busy)
	s.sql("UPDATE hpcpool.jobs SET state = 'cancelled' WHERE state = 'running'")
	testbin.Await(t, "the cancelled job to be killed", func() bool { return !j.alive() })
	s.awaitRow(tooLarge, "state, attempts", "queued|0")
}

func TestTheTablesJobsOutliveAnOutageAndTheirWorker(t *testing.T) {
	s := newSite(t, startPostgres)
	first := s.joinAndResume()
	j := s.startJob(hpcclient.DefaultKey)

	services := s.output("", "cat", s.path("services"))
	s.write("services", "[hpcpool]\nhost="+s.path("absent")+"\n")
	first.WaitLines(2, "connection to server")
	j.wantRunning("without the database")
	j.release()
	testbin.Await(t, "the job to end", func() bool { return !j.alive() })
	s.write("services", services+"\n")
	testbin.Await(t, "the end to be recorded", j.succeeded)

	j = s.startJob(hpcclient.DefaultKey)
	first.Signal(syscall.SIGTERM)
	s.wantEnd(first, 18)
	if row := s.row("2", "state, attempts"); row != "queued|1" || j.alive() || s.node("cn1").Phase != hpcclient.Missing {
		t.Errorf("a worker that was stopped left the row %q, the job alive: %v, and %+v", row, j.alive(), s.node("cn1"))
	}
}

func TestTheTableRequeuesTheJobOfASilentWorkerOnRemoval(t *testing.T) {
	s := newSite(t, startPostgres)
	id := s.sql("INSERT INTO hpcpool.jobs (command) VALUES ('true') RETURNING id")
	s.sql(`SELECT hpcpool.register('cn1', '{default}', 2), hpcpool.resume('{"names": ["cn1"]}'), hpcpool.claim('cn1');
		UPDATE hpcpool.workers SET seen_at = now() - interval '31 seconds'`)
	if node := s.node("cn1"); node.Health != hpcclient.Failed || node.Activity != hpcclient.Busy {
		t.Errorf("a silent worker with a job shows as %+v", node)
	}
	s.ask("remove", `{"names": ["cn1"]}`)
	got := []string{s.row(id, "state, attempts"), s.sql("SELECT hpcpool.claim('cn1')")}
	if want := []string{"queued|1", "f"}; !slices.Equal(got, want) {
		t.Errorf("the job and the worker's next claim are %q, want %q", got, want)
	}
}

// fillDisk lets the worker, and all that it starts from now on, write nothing to any file.
func (s *site) fillDisk(worker *testbin.Process) {
	s.t.Helper()
	s.must(unix.Prlimit(worker.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{}, nil))
}

func TestTheTablesWorkerGivesBackAJobThatItCannotWriteDown(t *testing.T) {
	s := newSite(t, startPostgres)
	worker := s.joinAndResume()
	s.fillDisk(worker)
	id := s.sql("INSERT INTO hpcpool.jobs (command) VALUES ('exit 7') RETURNING id")
	s.awaitRow(id, "attempts > 0 AND state <> 'running'", "t")
	if state := s.row(id, "state"); state != "queued" {
		t.Fatalf("a job that never ran is %s", state)
	}
	s.wantEnd(worker, 11, "cannot be written")
}

func TestTheTablesJobsOutliveAFullDisk(t *testing.T) {
	s := newSite(t, startPostgres)
	worker := s.joinAndResume()
	j := s.startJob(hpcclient.DefaultKey)
	s.fillDisk(worker)
	// Bash puts a here-string of this size in a file.
	s.sql("UPDATE hpcpool.jobs SET command = command || repeat(' ', 200000)")
	for range 2 {
		now := s.sql("SELECT now()")
		testbin.Await(t, "a heartbeat", func() bool { return s.sql("SELECT seen_at > '"+now+"' FROM hpcpool.workers") == "t" })
	}
	j.wantRunning("on a full disk")
}

func TestTheTablesWorkerRunsAnyBytesThatTheDatabaseTakes(t *testing.T) {
	s := newSite(t, startPostgres)
	s.sql("CREATE DATABASE legacy ENCODING 'SQL_ASCII' TEMPLATE template0")
	s.write("services", "[hpcpool]\nhost="+s.path("postgres")+"\nport=5432\nuser=test\ndbname=legacy\n")
	s.sql(`\i ` + s.install("postgres", "schema.sql"))
	s.joinAndResume()
	s.sql(`INSERT INTO hpcpool.jobs (command) VALUES (E'true caf\xe9'), ('true')`)
	s.awaitRow("2", "state", "succeeded")
	s.awaitRow("1", "state", "succeeded")
}
