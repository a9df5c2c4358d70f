// Package testzk runs a real ZooKeeper server for the length of a test.
package testzk

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/internal/testing/testneed"
)

const (
	serverJar = "/usr/share/java/zookeeper.jar"
	// loggerJar makes the server say why it failed; it runs without it too.
	loggerJar = "/usr/share/java/slf4j-simple.jar"
	install   = "apt-get install zookeeper"

	startTimeout = 90 * time.Second
	probeEvery   = 50 * time.Millisecond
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

	dir, port := tb.TempDir(), freePort(tb)
	config := filepath.Join(dir, "zoo.cfg")
	if err := os.WriteFile(config, fmt.Appendf(nil, configFormat, filepath.Join(dir, "data"), port), 0o600); err != nil {
		tb.Fatal(err)
	}

	// Not the test's context: that ends before the clean-ups that still need the server.
	ctx, kill := context.WithCancel(context.WithoutCancel(tb.Context()))
	var output strings.Builder
	server := exec.CommandContext(ctx, java,
		"-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
		"-Dzookeeper.jmx.log4j.disable=true", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
		"-cp", serverJar+string(os.PathListSeparator)+loggerJar,
		"org.apache.zookeeper.server.ZooKeeperServerMain", config)
	server.Stdout, server.Stderr = &output, &output
	if err := server.Start(); err != nil {
		kill()
		tb.Fatalf("starting ZooKeeper: %v", err)
	}
	exited := make(chan struct{})
	go func() {
		_ = server.Wait() // Being killed is its normal end.
		close(exited)
	}()
	stop := func() {
		kill()
		<-exited
	}
	tb.Cleanup(stop)

	address = fmt.Sprintf("127.0.0.1:%d", port)
	deadline := time.After(startTimeout)
	for !serving(ctx, address) {
		select {
		case <-exited:
			tb.Fatalf("ZooKeeper exited at start:\n%s", output.String())
		case <-deadline:
			stop()
			tb.Fatalf("ZooKeeper did not serve within %s:\n%s", startTimeout, output.String())
		case <-time.After(probeEvery):
		}
	}
	return address
}

func freePort(tb testing.TB) int {
	tb.Helper()
	listener, err := new(net.ListenConfig).Listen(tb.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		tb.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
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
