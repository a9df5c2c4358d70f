package testzk

import (
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
)

func TestServerServesUntilTheTestEnds(t *testing.T) {
	var address string
	t.Run("serves", func(t *testing.T) {
		address = Start(t)
		conn, _, err := zk.Connect([]string{address}, 2*time.Second, zk.WithLogInfo(false))
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		if _, err := conn.Create("/probe", nil, zk.FlagEphemeral, zk.WorldACL(zk.PermAll)); err != nil {
			t.Fatal(err)
		}
	})
	if address == "" {
		t.Skip("no server was started")
	}
	if serving(t.Context(), address) {
		t.Error("the server outlived its test")
	}
}
