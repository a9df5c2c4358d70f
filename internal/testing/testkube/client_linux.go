package testkube

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
)

// Kubectl runs it as the administrator, and returns what it printed.
func (c *Cluster) Kubectl(tb testing.TB, args ...string) string {
	tb.Helper()
	return output(tb, command("kubectl", args...))
}

// TryKubectl is for a command that may fail. It returns both streams.
func (c *Cluster) TryKubectl(args ...string) (string, error) {
	said, err := command("kubectl", args...).CombinedOutput()
	return strings.TrimSpace(string(said)), err
}

// Apply creates or updates the objects of a manifest.
func (c *Cluster) Apply(tb testing.TB, manifest string) {
	tb.Helper()
	apply := command("kubectl", "apply", "--server-side", "--force-conflicts", "--filename=-")
	apply.Stdin = strings.NewReader(manifest)
	output(tb, apply)
}

// StatusError is the API server's refusal of a [Cluster.Request].
type StatusError struct {
	Code int
	Body string
}

func (e StatusError) Error() string { return fmt.Sprintf("status %d: %s", e.Code, e.Body) }

// Request asks as the administrator, at a small part of kubectl's cost, and returns JSON.
// The body is YAML or JSON, and for PATCH a JSON merge patch.
func (c *Cluster) Request(ctx context.Context, method, path, body string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, Server+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.Token)
	request.Header.Set("Content-Type", "application/yaml")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	response, err := c.Client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, fmt.Errorf("%s %s: %w", method, path, StatusError{response.StatusCode, string(reply)})
	}
	return reply, err
}

func (c *Cluster) has(path string) bool {
	_, err := c.Request(context.Background(), http.MethodGet, path, "")
	return err == nil
}
