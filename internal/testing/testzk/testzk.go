// Package testzk runs a real ZooKeeper server for the length of a test.
package testzk

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/internal/testing/testbin"
	"github.com/hpcpool/hpcpool/internal/testing/testneed"
)

const (
	serverJar = "/usr/share/java/zookeeper.jar"
	// loggerJar makes the server say why it failed; it runs without it too.
	loggerJar = "/usr/share/java/slf4j-simple.jar"
	install   = "apt-get install zookeeper"
)

// The short tick lets sessions as brief as 400 ms be granted and expire on time.
const configFormat = `tickTime=200
maxSessionTimeout=60000
dataDir=%s
clientPortAddress=127.0.0.1
clientPort=%d
maxClientCnxns=0
admin.enableServer=false
4lw.commands.whitelist=srvr
forceSync=no
preAllocSize=1024
`

// Start runs an empty standalone server on a free loopback port, and returns
// its host:port once it serves requests. The server stops when the test ends.
func Start(tb testing.TB) (address string) {
	tb.Helper()
	java := testneed.Program(tb, install, "java")
	if _, err := os.Stat(serverJar); err != nil {
		testneed.Missing(tb, serverJar, install)
	}

	dir, port := tb.TempDir(), testbin.FreePort(tb)
	config := filepath.Join(dir, "zoo.cfg")
	if err := os.WriteFile(config, fmt.Appendf(nil, configFormat, filepath.Join(dir, "data"), port), 0o600); err != nil {
		tb.Fatal(err)
	}

	server := testbin.StartCommand(tb, testbin.Program(tb, java,
		"-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
		"-Dzookeeper.jmx.log4j.disable=true", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
		"-cp", serverJar+string(os.PathListSeparator)+loggerJar,
		"org.apache.zookeeper.server.ZooKeeperServerMain", config))
	address = fmt.Sprintf("127.0.0.1:%d", port)
	testbin.Await(tb, "ZooKeeper to serve", func() bool { return server.Exited() || serving(tb.Context(), address) })
	if server.Exited() {
		tb.Fatalf("ZooKeeper exited with %d at start", server.Wait())
	}
	return address
}

// serving asks the server itself, because its port opens before it grants sessions.
func serving(ctx context.Context, address string) bool {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return false
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(time.Second))
	if _, err := io.WriteString(conn, "srvr"); err != nil {
		return false
	}
	reply, _ := io.ReadAll(conn) // The server may reset the connection after its reply.
	return strings.Contains(string(reply), "Mode: standalone")
}
