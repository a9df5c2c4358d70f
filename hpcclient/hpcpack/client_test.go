package hpcpack

import (
	"crypto/tls"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestBaseURL(t *testing.T) {
	for text, want := range map[string]string{
		"https://head01":                      "https://head01/HpcManager/api/",
		"HTTPS://head01:8443/":                "https://head01:8443/HpcManager/api/",
		"https://gate/site a":                 "https://gate/site%20a/HpcManager/api/",
		"https://head01/HpcManager":           "https://head01/HpcManager/api/",
		"https://hpcmanager":                  "https://hpcmanager/HpcManager/api/",
		"https://head01/hpcmanager/API":       "https://head01/hpcmanager/API/",
		"https://gate/prefix/HpcManager/api/": "https://gate/prefix/HpcManager/api/",
		"http://localhost:80":                 "http://localhost:80/HpcManager/api/",
		"http://[::1]:80":                     "http://[::1]:80/HpcManager/api/",
	} {
		got, err := BaseURL(text, nil)
		wantSuccess(t, err)
		wantEqual(t, got, want)
	}
}

func TestNewRefusesBadConfiguration(t *testing.T) {
	at := func(url string) func(*Config) { return func(c *Config) { c.URLs = append(c.URLs, url) } }
	for name, test := range map[string]struct {
		edit func(*Config)
		want string
	}{
		"no heads":           {func(c *Config) { c.URLs = nil }, "at least one URL"},
		"no trust":           {func(c *Config) { c.Pins = nil }, "cannot be verified"},
		"old TLS":            {func(c *Config) { c.MaxTLSVersion = tls.VersionTLS11 }, "TLS 1.1"},
		"negative time-out":  {func(c *Config) { c.Timeout = -1 }, "negative"},
		"bare host":          {at("head01"), "https://host"},
		"no host":            {at("https://:443"), "https://host"},
		"query":              {at("https://head01/?a=b"), "https://host"},
		"plain http":         {at("http://head01"), "use https"},
		"loopback lookalike": {at("http://127.0.0.1.example"), "use https"},
		"password":           {at("https://admin:hunter2@head01:bad"), "user name"},
	} {
		t.Run(name, func(t *testing.T) {
			config := configFor(&fakeHead{url: "https://head01"})
			test.edit(&config)
			_, err := New(config)
			wantError(t, err, test.want)
			if strings.Contains(err.Error(), "hunter2") {
				t.Errorf("the error shows the password: %v", err)
			}
		})
	}
}

func TestPlainHTTPOnLoopback(t *testing.T) {
	server := httptest.NewServer(&fakeHead{routes: routes{groupsCall: ok(`["HeadNodes","Mesos"]`)}})
	defer server.Close()
	groups, err := clientFor(&fakeHead{url: server.URL}).listGroups(t.Context())
	wantSuccess(t, err)
	wantEqual(t, groups, []string{"HeadNodes", "Mesos"})
}
