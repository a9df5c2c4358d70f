package api

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/security/permission"
	"github.com/hpcpool/hpcpool/internal/text/textfile"
)

const (
	// addressFile, in the state directory, tells the commands where the controller listens.
	addressFile        = "address"
	longestAddressFile = 1 << 10

	defaultHost, defaultPort = "127.0.0.1", "8350"
)

// Announce writes the address file. If it cannot, it leaves in its place a link
// whose target is the address: that needs no room on a full disk.
func Announce(stateDir, url string) error {
	path := filepath.Join(stateDir, addressFile)
	// A command must never read half an address.
	if err := os.WriteFile(path+".new", []byte(url+"\n"), 0o644); err != nil {
		_, _ = os.Remove(path+".new"), os.Symlink(url, path)
		return err
	}
	return os.Rename(path+".new", path)
}

func readAddress(path string) (string, error) {
	if address, err := os.Readlink(path); err == nil && strings.Contains(address, "://") {
		return address, permission.CheckAsOwner(filepath.Dir(path), permission.Protected)
	}
	text, err := textfile.Read(path, longestAddressFile)
	if err != nil {
		return "", err
	}
	return string(text), permission.CheckAsOwner(path, permission.Protected)
}

// Withdraw removes the address file, if there is one.
func Withdraw(stateDir string) error {
	if err := os.Remove(filepath.Join(stateDir, addressFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Target says where a controller is, and how to log in. Any field may be empty.
type Target struct {
	// Address is as a person typed it. Without it, the state directory says.
	Address, StateDir string
	// TokenFile defaults to the one in the state directory.
	TokenFile string
	// CAFile has the certificates to trust instead of the system's.
	CAFile string
}

// locate returns the controller's URL, and where that came from.
func (t Target) locate() (base *url.URL, from string, err error) {
	address, from := t.Address, "--addr"
	if address == "" {
		from = filepath.Join(t.StateDir, addressFile)
		text, err := readAddress(from)
		missing, closed := errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission)
		switch {
		case err == nil:
			address = text
		// Whoever names a directory means its controller, and the default port may be another's.
		case (missing || closed) && t.StateDir == config.DefaultStateDir:
			address, from = defaultHost, "the default, since "+from+" is missing or closed to you"
		case missing:
			return nil, "", fmt.Errorf("%w: there is no %s, which a controller keeps while it listens", ErrUnreachable, from)
		case closed:
			return nil, "", fmt.Errorf("%w; run this as the controller's user or as an administrator, or give --addr", err)
		case permission.IsRefusal(err):
			return nil, "", err
		default:
			return nil, "", fmt.Errorf("%w; give --addr instead", err)
		}
	}
	if base, err = parseAddress(strings.TrimSpace(address), t.CAFile != ""); err != nil {
		return nil, "", fmt.Errorf("%s: %w", from, err)
	}
	return base, from, nil
}

// parseAddress quotes nothing in its errors, since a URL may hold a password.
func parseAddress(address string, secured bool) (*url.URL, error) {
	bare := !strings.Contains(address, "://")
	if bare {
		address = "https://" + address
	}
	base, err := url.Parse(address)
	if err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Host == "" || base.RawQuery != "" {
		return nil, errors.New("this is no address: write HOST:PORT, http://HOST:PORT or https://HOST:PORT")
	}
	if _, err := strconv.ParseUint(cmp.Or(base.Port(), defaultPort), 10, 16); err != nil {
		return nil, errors.New("the port is above 65535")
	}
	if base.User != nil {
		return nil, errors.New("a login does not belong in the address: use --token-file")
	}
	if bare {
		// What was given to --listen should work here too.
		host := base.Hostname()
		if host == "" || net.ParseIP(host).IsUnspecified() {
			host = defaultHost
		}
		if base.Host = net.JoinHostPort(host, cmp.Or(base.Port(), defaultPort)); isLoopback(host) && !secured {
			base.Scheme = "http"
		}
	}
	base.Path, base.Fragment = strings.TrimSuffix(base.Path, "/"), ""
	return base, nil
}
