package store

import (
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
	addFixture(t, stateFile, fileHolding(t, stateV1()))
	for version := 1; version <= formatVersion; version++ {
		for _, name := range []string{stateFile, zooKeeperDump} {
			if _, err := os.Stat(fixturePath(version, name)); err != nil {
				t.Errorf("%v: run the tests with -add-fixtures, and add a test that reads it", err)
			}
		}
	}
}

func TestReadsVersion1File(t *testing.T) {
	content, err := os.ReadFile(fixturePath(1, stateFile))
	must(t, err)
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, stateFile), content, 0o600))
	wantState(t, openFile(t, dir), stateV1())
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

func TestReadsVersion2File(t *testing.T) {
	content, err := os.ReadFile(fixturePath(2, stateFile))
	must(t, err)
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, stateFile), content, 0o600))
	wantState(t, openFile(t, dir), stateV1())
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
