package daemon

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/hpcpool/hpcpool/internal/config"
)

const anyLoopbackPort = "127.0.0.1:0"

// binding is a bound port, and the names by which it is reached.
type binding struct {
	listener net.Listener
	// public bindings are open to other machines.
	public bool
	// host is as --listen spells it.
	host string
	// pageURL is for people anywhere, and localURL for the commands on this machine.
	pageURL, localURL string
}

// openBinding binds --listen. It returns no binding if nothing is to be served. A
// visitor, which is a dry run or a teardown, does without a port that is taken.
func openBinding(ctx context.Context, inForce func() *config.Settings, visitor bool) (opened *binding, warning string, err error) {
	settings := inForce()
	address := settings.Listen
	if address == "" {
		return nil, "", nil
	}
	switch {
	case !settings.Policy.DryRun:
	case !comesFrom(settings, "listen", "--listen"):
		// The address is the live controller's, which must find it free when it restarts.
		address = anyLoopbackPort
	case !onLoopback(address):
		warning = fmt.Sprintf("a dry run has no token, so it serves on loopback instead of --listen %s", address)
		address = anyLoopbackPort
	}

	var binder net.ListenConfig
	listener, err := binder.Listen(ctx, "tcp", address)
	switch {
	case err == nil:
	case visitor:
		return nil, fmt.Sprintf("no page or API is served, since --listen %s cannot be used: %v", address, err), nil
	case comesFrom(settings, "listen", "default"):
		warning = fmt.Sprintf("the default address %s cannot be used, so a free port is; choose one with --listen, and give the commands --state-dir: %v", address, err)
		address = anyLoopbackPort
		listener, err = binder.Listen(ctx, "tcp", address)
	}
	if err != nil {
		return nil, "", fmt.Errorf("--listen %s: %w; stop what uses that address, choose another, or give --listen off", settings.Listen, err)
	}

	opened = describeBinding(address, listener.Addr().(*net.TCPAddr), settings.ListenTLS)
	opened.listener = listener
	if settings.ListenTLS != nil {
		opened.listener = tls.NewListener(listener, &tls.Config{
			GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return inForce().ListenTLS, nil },
		})
	} else if opened.public {
		warning = fmt.Sprintf("--listen %s is open to other machines without TLS, so the token crosses the network unencrypted; give --listen-cert", address)
	}
	return opened, warning, nil
}

func onLoopback(address string) bool {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	return err == nil && resolved.IP.IsLoopback()
}

func comesFrom(settings *config.Settings, key, source string) bool {
	return slices.ContainsFunc(settings.Effective.Site, func(v config.Value) bool { return v.Key == key && v.From == source })
}

func describeBinding(asked string, bound *net.TCPAddr, secured *tls.Config) *binding {
	// The address was bound, so it has this form.
	host, _, _ := net.SplitHostPort(asked)
	pageHost, localHost := host, bound.IP.String()
	if bound.IP.IsUnspecified() {
		pageHost, localHost = ownName(), "127.0.0.1"
	}
	scheme := "http://"
	if secured != nil {
		if bound.IP.IsUnspecified() {
			pageHost = certifiedName(secured, pageHost)
		}
		scheme, localHost = "https://", pageHost
	}
	port := strconv.Itoa(bound.Port)
	return &binding{
		public: !bound.IP.IsLoopback(), host: host,
		pageURL: scheme + net.JoinHostPort(pageHost, port) + "/", localURL: scheme + net.JoinHostPort(localHost, port),
	}
}

func ownName() string {
	if name, err := os.Hostname(); err == nil {
		return name
	}
	return "localhost"
}

// certifiedName returns the name as the certificate has it, which is often with a domain.
func certifiedName(secured *tls.Config, name string) string {
	if len(secured.Certificates) == 0 || secured.Certificates[0].Leaf == nil {
		return name
	}
	leaf := secured.Certificates[0].Leaf
	if leaf.VerifyHostname(name) == nil {
		return name
	}
	for _, certified := range leaf.DNSNames {
		if first, domain, _ := strings.Cut(certified, "."); first == "*" || strings.EqualFold(first, name) {
			return name + "." + domain
		}
	}
	return name
}
