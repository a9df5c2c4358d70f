package output

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hpcpool/hpcpool/grow"
)

func TestAThousandSilentMachinesAreAnsweredForInBoundedTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var answers []grow.TaskOutput
		var reading atomic.Int32
		r, began := NewReader(t.Context(), func(event grow.LenderEvent) { answers = append(answers, event.(grow.TaskOutput)) }), time.Now()
		for range 1000 {
			r.Answer(grow.Task{}, func(ctx context.Context) (string, error) {
				reading.Add(1)
				<-ctx.Done()
				return "", context.Cause(ctx)
			})
		}
		if synctest.Wait(); reading.Load() != mostReads || time.Since(began) > 0 {
			t.Errorf("%d reads are under way after %s", reading.Load(), time.Since(began))
		}
		r.Wait()
		if len(answers) != 1000 || time.Since(began) != answerLimit {
			t.Fatalf("%d answers in %s", len(answers), time.Since(began))
		}
		if first, last := answers[0].Err, answers[999].Err; !errors.Is(first, errSilent) || !errors.Is(last, errNoTurn) {
			t.Errorf("the first error is %v, and the last %v", first, last)
		}
	})
}

func TestNeitherStreamCrowdsOutTheOther(t *testing.T) {
	noise := strings.Repeat("a line of noise\n", 1000)
	for _, stdout := range []string{"last step", noise + "last step\n"} {
		for _, stderr := range []string{"the cause\n", noise + "the cause\n", strings.Repeat("x", Window) + "the cause\n"} {
			got := Ending(stdout, stderr)
			if len(got) > grow.LongestOutput || !strings.Contains(got, "last step\n") || !strings.HasSuffix(got, "the cause\n") ||
				!strings.HasPrefix(got, "a line") && !strings.HasPrefix(got, "last step") {
				t.Errorf("%d and %d bytes give %q", len(stdout), len(stderr), got)
			}
		}
	}
}

func TestSecretsAreHiddenAndComplaintsAreNot(t *testing.T) {
	var secrets Secrets
	secrets.AddVariable("DB_PASSWORD", "two words")
	secrets.AddVariable("USE_TOKEN", "1")
	secrets.AddVariable("SITE", "north")
	secrets.AddArguments("setup", "--token", "abcdef", "--key=abcdefgh", "https://ann:opensesame@files.example/x")
	for text, want := range map[string]string{
		"bad login two words in north, try 1": "bad login (hidden) in north, try 1",
		"abcdef abcdefgh opensesame":          "(hidden) (hidden) (hidden)",
		"+ export API_KEY=unknown now":        "+ export API_KEY=(hidden) now",
		"GET https://b:c@h/p?sig=1 failed":    "GET https://(hidden)@h/p?(hidden) failed",
		"passwd: no KEY_FILE=/etc/key":        "passwd: no KEY_FILE=/etc/key",
	} {
		if got := secrets.Hide(text); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}
