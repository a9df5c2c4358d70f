package zkaddr

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestGoodAddresses(t *testing.T) {
	for text, want := range map[string]struct{ place, login string }{
		"zk://a:1,b.example.com:02/x/y":        {"zk://a:1,b.example.com:2/x/y", ""},
		"\tZK://a, 192.0.2.1//x/\r\n":          {"zk://a:2181,192.0.2.1:2181/x", ""},
		"zk://[::1]:5,[::2],::3,fe80::1%en0/x": {"zk://[::1]:5,[::2]:2181,[::3]:2181,[fe80::1%en0]:2181/x", ""},
		"zk://u:p@ss/w,o://rd@a":               {"zk://a:2181/", "u:p@ss/w,o://rd"},
	} {
		got, err := Parse(text)
		if err != nil || got.String() != want.place || got.Login != want.login {
			t.Errorf("%q gave %s with the login %q (%v), want %v", text, got, got.Login, err, want)
		}
	}
}

func TestBadAddressesAreExplainedWithoutThePassword(t *testing.T) {
	for text, want := range map[string]string{
		"":                     "does not begin with zk://",
		"http://u:s3cret@a/x":  "does not begin with zk://",
		"zk://s3cret@a/x":      "without a password",
		"zk://u:s3cret/x":      "65535 in server 1",
		"zk://u:s3cret@/x":     "no host in server 1",
		"zk://u:s3cret@a,,b/x": "no host in server 2",
		"zk://a,b:0/x":         "65535 in server 2",
		"zk://a:65536/x":       "65535 in server 1",
		"zk://a b/x":           "nor an IP address in server 1",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}

func TestRingPausesOnlyAfterAWholeRound(t *testing.T) {
	r := ring{servers: []string{"a", "b"}}
	var turns []string
	for turn := range 6 {
		server, triedAll := r.Next()
		turns = append(turns, fmt.Sprint(server, " ", triedAll))
		if turn == 2 {
			r.Connected()
		}
	}
	if want := []string{"a false", "b false", "a true", "b false", "a false", "b true"}; !slices.Equal(turns, want) {
		t.Errorf("got %q, want %q", turns, want)
	}
}
