package winservice

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// transcript is a manager that notes what it is told.
type transcript struct{ strings.Builder }

func (m *transcript) running()                { m.WriteString("[running]") }
func (m *transcript) stopping()               { m.WriteString("[stopping]") }
func (m *transcript) inform(message string)   { m.WriteString("[info " + message + "]") }
func (m *transcript) complain(message string) { m.WriteString("[error " + message + "]") }

func TestHowALifeEnds(t *testing.T) {
	errFinal, errPassing := errors.New("replaced"), errors.New("disk full")
	const started = "[running][info Started.]"
	for name, c := range map[string]struct {
		prepareErr, runErr error
		stopped            bool
		want               ending
		told               string
	}{
		"stopped":              {stopped: true, told: started + "[stopping][info Stopped."},
		"failed":               {runErr: errPassing, want: ending{1, true}, told: started + "[error disk full\nThe exit code is 1. Windows will start it again."},
		"replaced":             {runErr: errFinal, want: ending{5, false}, told: started + "[error replaced\nThe exit code is 5. It stays stopped"},
		"failed while stopped": {stopped: true, runErr: errPassing, want: ending{1, false}, told: started + "[stopping][error disk full\nThe exit code is 1. It stays stopped"},
		"never started":        {prepareErr: errFinal, want: ending{5, false}, told: "[error replaced"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, stop := context.WithTimeout(t.Context(), time.Hour)
				defer stop()
				run := func(ctx context.Context) error {
					if c.stopped {
						<-ctx.Done()
						time.Sleep(time.Second)
					}
					return c.runErr
				}
				var m transcript
				got := Program{
					Prepare: func() (func(context.Context) error, error) { return run, c.prepareErr },
					Judge: func(err error) (int, bool) {
						if errors.Is(err, errFinal) {
							return 5, false
						}
						return 1, true
					},
				}.live(ctx, &m)
				if got != c.want || !strings.HasPrefix(m.String(), c.told) {
					t.Errorf("got %+v and %q, want %+v and %q", got, m.String(), c.want, c.told)
				}
			})
		})
	}
}
