package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/hpcpool/hpcpool/internal/lab/master"
)

var tarArchive = regexp.MustCompile(`\.(tar|tgz|tbz2|txz|tar\.(gz|bz2|xz))$`)

// loopbackOnly checks each connection, and so covers redirects too.
var loopbackOnly = &http.Client{Transport: &http.Transport{
	DisableKeepAlives: true,
	DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		host, port, _ := net.SplitHostPort(address)
		if strings.EqualFold(host, "localhost") {
			host = "127.0.0.1"
		}
		if !net.ParseIP(host).IsLoopback() {
			return nil, errors.New("the lab fetches only from loopback addresses and file paths")
		}
		return new(net.Dialer).DialContext(ctx, network, net.JoinHostPort(host, port))
	},
}}

// fetch copies a file into the sandbox. Of archives it unpacks only tar files.
func fetch(ctx context.Context, file master.File, sandbox string) error {
	name := cmp.Or(file.OutputFile, path.Base(filepath.ToSlash(file.URI)))
	if !filepath.IsLocal(name) {
		return fmt.Errorf("the file name %q leads out of the sandbox", name)
	}
	source, err := open(ctx, file.URI)
	if err != nil {
		return err
	}
	defer source.Close()
	target, mode := filepath.Join(sandbox, name), os.FileMode(0o644)
	if file.Executable {
		mode = 0o755
	}
	if err := save(source, target, mode); err != nil {
		return err
	}
	if (file.Extract == nil || *file.Extract) && !file.Executable && tarArchive.MatchString(name) {
		if output, err := exec.CommandContext(ctx, "tar", "-C", sandbox, "-xf", target).CombinedOutput(); err != nil {
			return fmt.Errorf("unpacking: %w: %s", err, output)
		}
	}
	return nil
}

func open(ctx context.Context, uri string) (io.ReadCloser, error) {
	if local := strings.TrimPrefix(uri, "file://"); filepath.IsAbs(local) {
		return os.Open(local)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, uri, nil)
	if err != nil {
		return nil, err
	}
	response, err := loopbackOnly.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		response.Body.Close()
		return nil, fmt.Errorf("HTTP %s", response.Status)
	}
	return response.Body, nil
}

func save(source io.Reader, target string, mode os.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(target), 0o750); err != nil {
		return err
	}
	file, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, source)
	return errors.Join(err, file.Close())
}
