package store

import (
	"strings"
	"testing"
)

func TestPathRules(t *testing.T) {
	must(t, CheckZooKeeperURL("zk://a/zookeepers"))
	for url, want := range map[string]string{
		"zk://u:s3cret@a,,b/x": "server 2",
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
