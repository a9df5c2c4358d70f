package mesos

import "testing"

func TestOnlyMesosOwnRoutineLinesAreDropped(t *testing.T) {
	const at = "1225 03:48:35.123456  4711 "
	const failure = "E" + at + "fetcher.cpp:613] EXIT with status 1: Failed to fetch 'x'\n"
	got := withoutChatter("I" + at + "exec.cpp:164] Version: 1.12.0\n" + failure +
		"I" + at + "solver.cpp:1] the task's own\n" +
		"mounting...I" + at + "executor.cpp:969] Sent SIGTERM to the following process trees:\n[ \n-+- 7 sh -c [ x ] \n \\--- 8 mount \n]\n" +
		" denied\nI" + at + "executor.cpp:1041] Command exited with status 32 (pid: 7)\n")
	if want := failure + "I" + at + "solver.cpp:1] the task's own\nmounting... denied\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	want(t, "a failed fetch", withoutChatter(failure+abandonedLaunch), failure)
}
