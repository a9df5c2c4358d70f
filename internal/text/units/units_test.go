package units

import (
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
)

var durations = map[string]time.Duration{
	"90s": 90 * time.Second, "90 s": 90 * time.Second, "1h30m": 90 * time.Minute, "1 hour 30 minutes": 90 * time.Minute,
	"5 min": 5 * time.Minute, "5 MIN": 5 * time.Minute, "1.5h": 90 * time.Minute, ".5s": 500 * time.Millisecond,
	"1d": 24 * time.Hour, "1w": 168 * time.Hour, "2 Days": 48 * time.Hour, "10ms": 10 * time.Millisecond,
	"0": 0, "0.0": 0, "0s": 0, "007s": 7 * time.Second, "3m0s": 3 * time.Minute,
	"\u200e 5\u00a0min\n": 5 * time.Minute, "30m1h": 90 * time.Minute,
}

var badDurations = map[string]string{
	"": "empty", "90": "ambiguous, since it has no unit: write 90s", "1h30": "a unit after each number", "1,5h": "ambiguous",
	"1,000s": "ambiguous", "1:30": "ambiguous", "1M": "minutes or months", "1 M 2s": "minutes or months", "-5s": "negative",
	"1y": "not a duration", "1 000s": "not a duration", "soon": "not a duration", "5Mi": "not a duration", "300000w": "292 years",
}

var sizes = map[string]int64{
	"512m": 512 << 20, "64GB": 64 << 30, "64GiB": 64 << 30, "64 gb": 64 << 30, "64Gi": 64 << 30, "1.5g": 1536 << 20,
	"2T": 2 << 40, "1.5 TB": 1536 << 30, "10k": 10 << 10, "100 bytes": 100, "0": 0, " 20\u202fMB ": 20 << 20,
}

var badSizes = map[string]string{
	"": "empty", "512": "ambiguous, since it has no unit: write 512MB", "512.": "no unit", "1,5GB": "ambiguous", "-1g": "negative",
	"5 floppies": "not a size", "1g512m": "not a size", "1 024MB": "not a size", "big": "not a size", "1e3": "not a size", "+5": "not a size",
	"99999999TB": "too large",
}

func checkParser[T comparable](t *testing.T, parse func(string) (T, error), good map[string]T, bad map[string]string) {
	t.Helper()
	for text, want := range good {
		if got, err := parse(text); err != nil || got != want {
			t.Errorf("%q gives %v, %v; want %v", text, got, err, want)
		}
	}
	for text, want := range bad {
		if got, err := parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, %v; want an error with %q", text, got, err, want)
		}
	}
}

func TestParseDuration(t *testing.T) { checkParser(t, ParseDuration, durations, badDurations) }

func TestParseSize(t *testing.T) { checkParser(t, ParseSize, sizes, badSizes) }

func TestCounted(t *testing.T) {
	got := []string{Counted(0, "node"), Counted(1, "node"), Counted(1_000_000, "node"), Counted(1.0, "core"), Counted(0.5, "core")}
	if want := "0 nodes, 1 node, 1000000 nodes, 1 core, 0.5 cores"; strings.Join(got, ", ") != want {
		t.Errorf("got %q, want %s", got, want)
	}
}

func TestSpan(t *testing.T) {
	for d, want := range map[time.Duration]string{
		-time.Second: "0s", 41600 * time.Millisecond: "42s", 190 * time.Second: "3m10s", 7510 * time.Second: "2h5m", 4570 * time.Minute: "3d4h",
	} {
		if got := Span(d); got != want {
			t.Errorf("Span(%v) = %s, want %s", d, got, want)
		}
	}
}

func TestFlagsReadAndShowAsPeopleWrite(t *testing.T) {
	timeout, memory := 90*time.Minute, 1536*MB
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.Var((*Duration)(&timeout), "timeout", "")
	flags.Var((*Size)(&memory), "memory", "")
	for _, want := range []string{"(default 1h30m)", "(default 1536MB)"} {
		if !strings.Contains(flags.FlagUsages(), want) {
			t.Errorf("the help lacks %s:\n%s", want, flags.FlagUsages())
		}
	}
	if err := flags.Parse([]string{"--timeout", "1d", "--memory", "2g"}); err != nil {
		t.Fatal(err)
	}
	if flags.Set("timeout", "5") == nil || flags.Set("memory", "5") == nil {
		t.Error("a bare number was accepted")
	}
	if timeout != Day || memory != 2*GB {
		t.Errorf("got %v and %d bytes", timeout, memory)
	}
}

func fuzzRoundTrip[T ~int64](f *testing.F, seeds map[string]T, parse func(string) (T, error), format func(T) string) {
	f.Helper()
	for text := range seeds {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		value, err := parse(text)
		if err != nil {
			return
		}
		if again, err := parse(format(value)); value < 0 || err != nil || again != value {
			t.Errorf("%q gives %v, which is written %q and read back as %v, %v", text, value, format(value), again, err)
		}
		if d, ok := any(value).(time.Duration); ok {
			if standard, err := time.ParseDuration(text); err == nil && d != standard {
				t.Errorf("%q gives %v, but Go reads %v", text, d, standard)
			}
		}
	})
}

func FuzzParseDuration(f *testing.F) { fuzzRoundTrip(f, durations, ParseDuration, FormatDuration) }

func FuzzParseSize(f *testing.F) { fuzzRoundTrip(f, sizes, ParseSize, FormatSize) }
