package store

import (
	"strings"
	"testing"
)

func TestGoodAddresses(t *testing.T) {
	for url, want := range map[string]struct{ place, login string }{
		"zk://a:1,b.example.com:2/x/y":         {"zk://a:1,b.example.com:2/x/y", ""},
		"\tZK://a, 192.0.2.1//x/\r\n":          {"zk://a:2181,192.0.2.1:2181/x", ""},
		"zk://[::1]:5,[::2],::3,fe80::1%en0/x": {"zk://[::1]:5,[::2]:2181,[::3]:2181,[fe80::1%en0]:2181/x", ""},
		"zk://u:p@ss/w,o://rd@a/zookeepers":    {"zk://a:2181/zookeepers", "u:p@ss/w,o://rd"},
	} {
		got, err := parseEnsemble(url)
		if err != nil || got.String() != want.place || got.login != want.login {
			t.Errorf("%q gave %s with the login %q (%v), want %v", url, got, got.login, err, want)
		}
	}
}

func TestBadAddresses(t *testing.T) {
	for url, want := range map[string]string{
		"":                     "does not begin with zk://",
		"http://u:s3cret@a/x":  "does not begin with zk://",
		"zk://s3cret@a/x":      "without a password",
		"zk://u:s3cret/x":      "server 1",
		"zk://u:s3cret@/x":     "server 1",
		"zk://u:s3cret@a,,b/x": "server 2",
		"zk://a,b:0/x":         "server 2",
		"zk://a:65536/x":       "server 1",
		"zk://a b/x":           "server 1",
		"zk://u:s3cret@a":      "no path",
		"zk://a/x/..":          "no path",
		"zk://a/zookeeper":     "keeps for itself",
		"zk://a/x\x00y":        "does not allow",
		"zk://a/\xff":          "does not allow",
		"zk://a/" + strings.Repeat("x", longestPath): "more than 1024 bytes",
	} {
		err := CheckZooKeeperURL(url)
		wantError(t, err, want, "write it as zk://")
		if strings.Contains(err.Error(), "s3cret") {
			t.Errorf("the password is in %q", err)
		}
	}
}
