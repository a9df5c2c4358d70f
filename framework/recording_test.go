package framework

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// recorded is one line of a recording of a real master.
type recorded struct {
	Body   json.RawMessage
	Status int
	Reply  string `json:"response_body"`
	Znodes map[string]struct{ Data string }
}

func testdata(tb testing.TB, name string) []byte {
	tb.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		tb.Fatal(err)
	}
	return data
}

func recording(tb testing.TB, name string) []recorded {
	tb.Helper()
	var lines []recorded
	for line := range bytes.Lines(testdata(tb, name+".jsonl")) {
		lines = append(lines, unmarshal[recorded](tb, line))
	}
	return lines
}

func unmarshal[T any](tb testing.TB, data []byte) T {
	tb.Helper()
	var value T
	if err := json.Unmarshal(data, &value); err != nil {
		tb.Fatal(err)
	}
	return value
}

func decoded(tb testing.TB, record []byte) notice {
	tb.Helper()
	next, err := decodeEvent(record)
	if err != nil {
		tb.Fatal(err)
	}
	return next
}

func recordedOffers(tb testing.TB, name string) []Offer {
	tb.Helper()
	var offers []Offer
	for _, line := range recording(tb, name) {
		if event, ok := decoded(tb, line.Body).event.(Offers); ok {
			offers = append(offers, event.Offers...)
		}
	}
	return offers
}

// offerOf decodes an offer of the given resource entries.
func offerOf(tb testing.TB, entries string) Offer {
	tb.Helper()
	return unmarshal[wireOffer](tb, []byte(`{"id":{"value":"O1"},"agent_id":{"value":"S0"},"resources":[`+entries+`]}`)).offer()
}

const fourCPUs = `{"name":"cpus","type":"SCALAR","scalar":{"value":4.0}}`

func plainTask(id string) Task {
	return Task{ID: id, Name: id, Command: Command{Args: []string{"true"}}}
}

func wantEqual[T any](tb testing.TB, got, want T) {
	tb.Helper()
	if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(Offer{})); diff != "" {
		tb.Errorf("(-want +got):\n%s", diff)
	}
}

func wantJSON(tb testing.TB, got []byte, want string) {
	tb.Helper()
	wantEqual(tb, unmarshal[any](tb, got), unmarshal[any](tb, []byte(want)))
}
