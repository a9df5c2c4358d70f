package framework

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
)

func TestBadRecordsAreRefused(t *testing.T) {
	for input, want := range map[string]error{
		"":                                   io.EOF,
		"12":                                 io.ErrUnexpectedEOF,
		"5\nabc":                             io.ErrUnexpectedEOF,
		"\n":                                 errNotRecordIO,
		"-1\n":                               errNotRecordIO,
		"<html>":                             errNotRecordIO,
		strings.Repeat("0", 100):             errNotRecordIO,
		fmt.Sprintln(maxRecordSize + 1):      errRecordTooLarge,
		strings.Repeat("9", 30) + "\n{}":     errRecordTooLarge,
		fmt.Sprintln(maxRecordSize) + "tiny": io.ErrUnexpectedEOF,
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := readRecord(bufio.NewReader(strings.NewReader(input)))
		runtime.ReadMemStats(&after)
		if !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", input, err, want)
		}
		if used := after.TotalAlloc - before.TotalAlloc; used > 1<<20 {
			t.Errorf("%q: allocated %d bytes", input, used)
		}
	}
}

// hugeOffers is a record that offers 20,000 agents, each with reserved resources.
func hugeOffers(tb testing.TB) []byte {
	tb.Helper()
	type event struct {
		Offers struct{ Offers []json.RawMessage }
	}
	offer := string(unmarshal[event](tb, recording(tb, "resources")[1].Body).Offers.Offers[0])
	record := `{"type":"OFFERS","offers":{"offers":[` + strings.Repeat(offer+",", 19_999) + offer + `]}}`
	return fmt.Appendf(nil, "%d\n%s", len(record), record)
}

func TestARecordMayOfferTwentyThousandAgents(t *testing.T) {
	stream := hugeOffers(t)
	record, err := readRecord(bufio.NewReader(bytes.NewReader(stream)))
	if err != nil || !bytes.HasSuffix(stream, record) || len(record) < 20_000*1000 {
		t.Errorf("read %d of %d bytes: %v", len(record), len(stream), err)
	}
}

func BenchmarkDecodeTwentyThousandOffers(b *testing.B) {
	stream := hugeOffers(b)
	b.SetBytes(int64(len(stream)))
	for b.Loop() {
		record, err := readRecord(bufio.NewReader(bytes.NewReader(stream)))
		if err != nil {
			b.Fatal(err)
		}
		wantEqual(b, len(decoded(b, record).event.(Offers).Offers), 20_000)
	}
}

func FuzzReadRecord(f *testing.F) {
	f.Add(testdata(f, "subscribe.recordio"))
	f.Add([]byte("0\n002\nab3\nc"))
	f.Fuzz(func(t *testing.T, input []byte) {
		stream := bufio.NewReader(bytes.NewReader(input))
		for rest := input; ; {
			record, err := readRecord(stream)
			if err != nil {
				if errors.Is(err, io.EOF) != (len(rest) == 0) {
					t.Fatalf("%v with %d bytes left", err, len(rest))
				}
				return
			}
			header, body, _ := bytes.Cut(rest, []byte("\n"))
			if fmt.Sprintf("%0*d", len(header), len(record)) != string(header) || !bytes.HasPrefix(body, record) {
				t.Fatalf("read %q from %q", record, rest)
			}
			rest = body[len(record):]
		}
	})
}
