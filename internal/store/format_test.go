package store

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
)

const zooKeeperDump = "zookeeper.json"

var addFixtures = flag.Bool("add-fixtures", false, "write the current format's fixtures where they are missing")

func fixturePath(version int, name string) string {
	return filepath.Join("testdata", fmt.Sprint("v", version), name)
}

// addFixture never replaces one: it stands for what a release wrote.
func addFixture(tb testing.TB, name string, content []byte) {
	tb.Helper()
	path := fixturePath(formatVersion, name)
	if _, err := os.Stat(path); *addFixtures && errors.Is(err, fs.ErrNotExist) {
		must(tb, os.MkdirAll(filepath.Dir(path), 0o755))
		must(tb, os.WriteFile(path, content, 0o644))
	}
}

// newerHeader has pools in a shape that this release cannot read.
func newerHeader(tb testing.TB) []byte {
	tb.Helper()
	text := fmt.Appendf(nil, `{"hpcpool_state_version":%d,"framework_id":%q,"pools":{}}`, formatVersion+1, sampleID)
	return append(checksum(text), text...)
}

func TestEveryVersionHasFixtures(t *testing.T) {
	addFixture(t, stateFile, fileHolding(t, stateV2()))
	for version := 1; version <= formatVersion; version++ {
		for _, name := range []string{stateFile, zooKeeperDump} {
			if _, err := os.Stat(fixturePath(version, name)); err != nil {
				t.Errorf("%v: run the tests with -add-fixtures, and add a test that reads it", err)
			}
		}
	}
}

// placeFixture returns a state directory that holds a fixture.
func placeFixture(tb testing.TB, version int, name string) (dir string, content []byte) {
	tb.Helper()
	content, err := os.ReadFile(fixturePath(version, name))
	must(tb, err)
	dir = tb.TempDir()
	must(tb, os.WriteFile(filepath.Join(dir, stateFile), content, 0o600))
	return dir, content
}

func TestReadsEachVersionsFile(t *testing.T) {
	for version, want := range map[int]grow.State{1: stateV1(), 2: stateV2()} {
		dir, _ := placeFixture(t, version, stateFile)
		wantState(t, openFile(t, dir), want)
	}
}

// This pins the JSON tags of the stored types without a ZooKeeper server.
func TestValuesAreThoseOfTheFixture(t *testing.T) {
	header, entries, err := encodeChanges(grow.Changes{State: stateV2()})
	must(t, err)
	fixture := zooKeeperFixture(t, formatVersion)
	for _, e := range append(entries, entry{headerKey, header}) {
		if want := fixture[stateNode+"/"+e.key]; string(e.value) != want {
			t.Errorf("the format has changed without a new version:\n got %s\nwant %s", e.value, want)
		}
	}
}

// The release of version 1 wrote this file against its lab, in the middle of a job
// on three nodes, after "drain CN02" and "pause default".
func TestUpgradeInMidJob(t *testing.T) {
	const id = "e4eef1b1-8399-452f-aac5-83ca51dc0823"
	instant := func(minute, second, nanosecond int) time.Time {
		return time.Date(2026, 12, 31, 10, minute, second, nanosecond, time.UTC)
	}
	want := grow.State{LenderID: id + "-0000", Pools: []grow.PoolRecord{{Name: "default", Paused: true}}}
	for i := range 3 {
		host := fmt.Sprintf("cn%02d.lab.example", i+1)
		want.Nodes = append(want.Nodes, heartbeat.Record{
			Name: fmt.Sprintf("CN%02d", i+1), Host: host, Pool: "default", TaskID: "default." + host + ".8c.hpl8utsx7d",
			MachineID: fmt.Sprint(id, "-S", i), Cores: 8, Sockets: 1, MemoryMB: 16384, State: heartbeat.Running, Reason: "joined",
			Since: instant(12, 19, 113336757), BorrowedAt: instant(12, 16, 797721522), OwnsEntry: true, WasInService: true, NeedsIdleAnswer: true,
		})
	}
	want.Nodes[1].State, want.Nodes[1].Reason, want.Nodes[1].Since = heartbeat.Draining, "operator", instant(13, 6, 266395166)

	dir, content := placeFixture(t, 1, "midjob.db")
	s, path := openFile(t, dir), filepath.Join(dir, stateFile)
	wantState(t, s, want)
	wantBytes(t, path, content)

	// A save that names no node still carries each one over.
	save(t, s, grow.State{LenderID: want.LenderID, Pools: want.Pools})
	peeked, err := PeekFile(dir)
	must(t, errors.Join(err, s.Close()))
	wantState(t, openFile(t, dir), want)
	content, err = os.ReadFile(path)
	must(t, err)
	if upgraded := bytes.Count(content, []byte(`"departure":`)); upgraded != 3 || len(peeked.Nodes) != 3 {
		t.Errorf("%d nodes are of version 2, and a peek saw %d; want 3", upgraded, len(peeked.Nodes))
	}
}

// fill gives every field below v a value of its own.
func fill(t *testing.T, v reflect.Value, serial *int) {
	t.Helper()
	*serial++
	switch kind := v.Kind(); {
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(at(*serial)))
	case kind == reflect.Struct:
		for _, field := range v.Fields() {
			fill(t, field, serial)
		}
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(t, v.Index(0), serial)
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(t, v.Elem(), serial)
	case kind == reflect.String:
		v.SetString(fmt.Sprint("text-", *serial))
	case kind == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(int64(*serial))
	default:
		t.Fatalf("a field has the type %s: store it, and teach fill about it", v.Type())
	}
}

func TestEveryFieldIsStored(t *testing.T) {
	var state grow.State
	fill(t, reflect.ValueOf(&state).Elem(), new(int))
	s := openFile(t, t.TempDir())
	save(t, s, state)
	wantState(t, s, state)
}

// FuzzDecode adds the right checksum too, which the fuzzer would never find.
func FuzzDecode(f *testing.F) {
	header, entries, err := encodeChanges(grow.Changes{State: stateV1()})
	must(f, err)
	for _, e := range append(entries, entry{headerKey, header}, entry{headerKey, newerHeader(f)}) {
		f.Add(e.key, e.value[checksumLength:])
	}
	f.Fuzz(func(t *testing.T, key string, text []byte) {
		for _, value := range [][]byte{text, append(checksum(text), text...)} {
			state, headerErr := decodeHeader(value)
			if headerErr != nil {
				state = grow.State{}
			}
			if decodeRecord(&state, key, value) != nil {
				state.Nodes, state.Hosts = nil, nil
			}
			wantStable(t, state)
		}
	})
}

// wantStable checks that what was read is the same when saved and read again.
func wantStable(t *testing.T, state grow.State) {
	t.Helper()
	header, entries, err := encodeChanges(grow.Changes{State: state})
	if err != nil {
		wantError(t, err, "year outside of range") // An offset can move a time out of years 0 to 9999.
		return
	}
	again, err := decodeHeader(header)
	must(t, err)
	for _, e := range entries {
		must(t, decodeRecord(&again, e.key, e.value))
	}
	if diff := cmp.Diff(state, again, cmp.Transformer("clip", func(s string) []rune { return []rune(clip(s)) })); diff != "" {
		t.Errorf("(-first +again):\n%s", diff)
	}
}

func TestVersion1ReasonsBecomeDepartures(t *testing.T) {
	for text, want := range map[string]heartbeat.Departure{
		`"state":"draining","reason":"over-limit"`:   {Cancellable: true},
		`"state":"draining","reason":"operator"`:     {},
		`"state":"closing","reason":"forced"`:        {By: at(1), Force: true},
		`"state":"closing","reason":"drain-timeout"`: {By: at(1), Force: true},
		`"state":"closing","reason":"drained"`:       {},
	} {
		record := fmt.Appendf(nil, `{"name":"N",%s,"since":%q}`, text, at(1).Format(time.RFC3339Nano))
		var state grow.State
		must(t, decodeRecord(&state, recordKey(nodeKind, "N"), append(checksum(record), record...)))
		if got := state.Nodes[0].Departure; got != want {
			t.Errorf("%s: got %+v, want %+v", text, got, want)
		}
	}
}
