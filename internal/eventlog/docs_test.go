package eventlog

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
)

var rewrite = flag.Bool("rewrite", false, "write the table of reasons into the manual")

func TestManualListsEveryReason(t *testing.T) {
	const path, heading = "../../docs/heartbeat-log.md", "| Reason | Meaning |\n|---|---|\n"
	manual, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	prose, got, found := strings.Cut(strings.ReplaceAll(string(manual), "\r\n", "\n"), heading)
	if !found {
		t.Fatalf("%s must end in a table that begins\n%s", path, heading)
	}
	var want strings.Builder
	for _, known := range Reasons() {
		fmt.Fprintf(&want, "| `%s` | %s |\n", known.Reason, known.Meaning)
	}
	if *rewrite {
		if err := os.WriteFile(path, []byte(prose+heading+want.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if got != want.String() {
		t.Error("the table of reasons is out of date: run go test ./internal/eventlog -rewrite")
	}
}
