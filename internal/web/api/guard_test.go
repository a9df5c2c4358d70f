package api

import (
	"encoding/base64"
	"net/http"
	"strings"
	"testing"
)

func fixedReadToken() string { return "the-token-of-the-dashboard" }

func TestWhoMayDoWhat(t *testing.T) {
	const read, page, change = "GET /api/v1/status", "GET /assets/app.js", "POST /api/v1/resume"
	basic := []string{"Authorization", "Basic " + base64.StdEncoding.EncodeToString([]byte("anyone:"+testToken))}
	local, public, dry := Options{Token: fixedToken, HostName: "head01"}, Options{Token: fixedToken, Public: true}, Options{DryRun: true}
	local.ReadToken, public.ReadToken = fixedReadToken, fixedReadToken
	reader := []string{"Authorization", "Bearer " + fixedReadToken()}
	basicReader := []string{"Authorization", "Basic " + base64.StdEncoding.EncodeToString([]byte("anyone:"+fixedReadToken()))}
	pools := newSimulated(t, 1)
	for _, test := range []struct {
		name    string
		options Options
		request string
		headers []string
		want    int
	}{
		{"a local read", local, read, nil, 200},
		{"a local page", local, page, nil, 200},
		{"by localhost", local, read, []string{"Host", "LocalHost:9000"}, 200},
		{"by IPv6", local, read, []string{"Host", "[::1]:8350"}, 200},
		{"by the name in --listen", local, read, []string{"Host", "head01:8350"}, 200},
		{"by a foreign name", local, read, []string{"Host", "other.example:8350"}, 403},
		{"by a name that starts like ours", local, page, []string{"Host", "127.0.0.1.other.example"}, 403},
		{"by no name", Options{}, read, []string{"Host", ""}, 403},
		{"through a proxy, with the token", local, read, append([]string{"Host", "pools.example"}, withToken...), 200},
		{"from our own page", local, read, []string{"Origin", "http://127.0.0.1:8350"}, 200},
		{"from another port's page", local, read, []string{"Origin", "http://127.0.0.1:9000"}, 403},
		{"from a sandboxed page", local, change, append([]string{"Origin", "null"}, withToken...), 403},

		{"a change without the token", local, change, nil, 401},
		{"a change with half the token", local, change, []string{"Authorization", "Bearer " + testToken[:16]}, 401},
		{"a change with a browser's login", local, change, basic, 401},
		{"a change with the token", local, change, withToken, 200},
		{"a change by GET", local, "GET /api/v1/resume", nil, 405},
		{"a change in a dry run", dry, change, []string{"Authorization", "Bearer "}, 403},
		{"a read in a dry run", dry, read, nil, 200},

		{"a public read", public, read, nil, 401},
		{"a public page", public, page, nil, 401},
		{"a public probe", public, "GET /healthz", nil, 401},
		{"a public miss", public, "GET /nothing", nil, 401},
		{"a public read with a browser's login", public, page, basic, 200},
		{"a public read with the token", public, read, withToken, 200},
		{"a public server without a token", Options{Public: true}, read, nil, 401},

		{"a public read with the read token", public, read, reader, 200},
		{"a public page with the read token as a password", public, page, basicReader, 200},
		{"a change with the read token", public, change, reader, 403},
		{"a change with the read token as a password", local, change, basicReader, 403},
		{"a change with a token that is in both files", Options{Token: fixedToken, ReadToken: fixedToken}, change, withToken, 403},
		{"an empty password while the read token's file is bad", Options{ReadToken: func() string { return "" }, Public: true}, read, []string{"Authorization", "Basic YTo="}, 401},
	} {
		test.options.Controller = pools
		server := NewServer(test.options)
		server.Mount(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}), "/{$}", "/assets/")
		got := send(server, test.request, test.headers...)
		if got.Code != test.want || strings.Contains(got.Body.String(), testToken[:16]) {
			t.Errorf("%s: %d %.200s, want %d", test.name, got.Code, got.Body, test.want)
		}
		header := got.Header()
		if !strings.HasPrefix(header.Get("Content-Security-Policy"), "default-src 'none'") ||
			header.Get("X-Content-Type-Options") != "nosniff" || header.Get("Cache-Control") != "no-store" {
			t.Errorf("%s: the headers are %v", test.name, header)
		}
		if asksBrowser := strings.HasPrefix(header.Get("WWW-Authenticate"), "Basic"); asksBrowser != (got.Code == 401 && test.request != change) {
			t.Errorf("%s: the challenge is %q", test.name, header.Get("WWW-Authenticate"))
		}
	}
}
