package config

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/hpcpool/hpcpool/framework"
)

// checksumMark ends a URL as it does for pip.
const checksumMark = "#sha256="

var (
	uri       = kind[framework.URI]{label: "uri", parse: ParseURI, show: showURI}
	script    = kind[string]{label: "path|url", parse: parseScript, show: hideInURL}
	sha256Hex = regexp.MustCompile(`^[0-9a-f]{64}$`)
)

// ParseURI reads a file for Mesos to fetch, and to unpack if it is an archive. Whoever
// answers chooses what runs as root, so it must come by TLS or have a checksum.
// That holds for loopback too, which on a borrowed machine is other tenants' as well.
func ParseURI(text string) (framework.URI, error) {
	text, err := parseQuoted(text)
	if err != nil {
		return framework.URI{}, err
	}
	value, sum, hasSum := strings.Cut(text, checksumMark)
	file := framework.URI{Value: value, SHA256: strings.ToLower(sum), Extract: true}
	switch {
	case hasSum && !sha256Hex.MatchString(file.SHA256):
		err = errors.New("what follows " + checksumMark + " is not a SHA-256: write the 64 hex digits that sha256sum or Get-FileHash prints")
	case !hasSum && !slices.Contains([]string{"", "file", "https", "ftps"}, schemeOf(value)):
		err = errors.New("whoever answers this URL would choose what runs on the node: use https, or end the URL in " +
			checksumMark + "HEX, with the digits that sha256sum or Get-FileHash prints for the file")
	case hasSum || isWebURL(value):
		file.OutputFile, err = fetchedName(value)
	}
	return file, err
}

func showURI(file framework.URI) string {
	if file.SHA256 == "" {
		return hideInURL(file.Value)
	}
	return hideInURL(file.Value) + checksumMark + file.SHA256
}

func parseScript(text string) (string, error) {
	path, err := parseQuoted(text)
	switch {
	case err != nil:
		return "", err
	case isWebURL(path):
		_, err = ParseURI(path)
	case schemeOf(path) != "":
		err = errors.New("only an http or https URL can be fetched as the script: use one, or a path on the node")
	case strings.HasPrefix(path, "-"):
		err = fmt.Errorf("%q would be read as an option: give the script's full path", path)
	}
	return path, err
}

// schemeOf is in lower case, and empty for a path.
func schemeOf(text string) string {
	if scheme, _, found := strings.Cut(text, "://"); found {
		return strings.ToLower(scheme)
	}
	return ""
}

func isWebURL(text string) bool { return schemeOf(text) == "http" || schemeOf(text) == "https" }

// fetchedName is a URL's file name. Left to itself, Mesos would keep the query in it.
func fetchedName(address string) (string, error) {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" && isWebURL(address) {
		return "", errors.New("the URL is malformed: write it like https://host/folder/file")
	}
	name := u.Path[strings.LastIndexByte(u.Path, '/')+1:]
	if _, err := parseWord(name); err != nil || strings.Trim(name, ".") == "" || name[0] == '-' || strings.ContainsAny(name, `\:'"`) {
		return "", errors.New("the URL does not end in a plain file name: write it like https://host/folder/file")
	}
	return name, nil
}
