package kube

import (
	"context"
	"io"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
)

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// followFor returns how long a watch is followed, up to a day.
func followFor(t *testing.T, transport transportFunc) time.Duration {
	t.Helper()
	api, err := newClient(&rest.Config{Host: "http://mock.invalid", Transport: transport}, "hpc")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 24*time.Hour)
	defer cancel()
	began := time.Now()
	_ = api.follow(ctx, "pods", "1", func(runtime.Object, bool) {})
	return time.Since(began)
}

func TestAWatchThatCannotBeginIsGivenUp(t *testing.T) {
	for name, transport := range map[string]transportFunc{
		"it is cut off": func(*http.Request) (*http.Response, error) { return nil, io.EOF },
		"it gets no answer": func(r *http.Request) (*http.Response, error) {
			<-r.Context().Done()
			return nil, r.Context().Err()
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				if took := followFor(t, transport); took > callLimit {
					t.Errorf("nothing was seen for %s, and nothing was said", took)
				}
			})
		})
	}
}

func TestAQuietWatchThatTheServerEndsIsResumed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		took := followFor(t, func(r *http.Request) (*http.Response, error) {
			body, server := io.Pipe()
			go func() {
				select {
				case <-time.After(watchTime):
				case <-r.Context().Done():
				}
				_ = server.CloseWithError(r.Context().Err())
			}()
			return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}, Body: body}, nil
		})
		if took < 24*time.Hour {
			t.Errorf("it was given up after %s", took)
		}
	})
}
