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

var (
	envVar   = kind[framework.EnvVar]{label: "NAME=value", parse: ParseEnv, show: showEnv}
	volume   = kind[framework.Volume]{label: "host:container[:ro]", parse: ParseVolume, show: showVolume}
	uri      = kind[framework.URI]{label: "uri", parse: ParseURI, show: func(u framework.URI) string { return hideInURL(u.Value) }}
	script   = kind[string]{label: "path|url", parse: parseScript, show: hideInURL}
	argument = textKind("argument", func(text string) (string, error) {
		if strings.ContainsRune(text, 0) {
			return "", errors.New("an argument holds a NUL character: remove it")
		}
		return text, nil
	})

	envName = regexp.MustCompile(`^[A-Za-z_][\w().-]*$`)
	// volumeForm lets either path start with a drive letter.
	volumeForm = regexp.MustCompile(`^((?:[A-Za-z]:[\\/])?[^:]*):((?:[A-Za-z]:[\\/])?[^:]*)(?::((?i)ro|rw))?$`)
)

// ParseEnv reads NAME=value. Its errors quote nothing, since a value may be secret.
func ParseEnv(text string) (framework.EnvVar, error) {
	name, value, found := strings.Cut(text, "=")
	name = clean(name)
	switch {
	case !found || !envName.MatchString(name):
		return framework.EnvVar{}, errors.New("it is not a variable: write NAME=value, with letters, digits and underscores in the name")
	case strings.ContainsRune(value, 0):
		return framework.EnvVar{}, fmt.Errorf("the value of %s holds a NUL character: remove it", name)
	case strings.Contains(text, name+" = "):
		return framework.EnvVar{}, fmt.Errorf("the spaces around the = of %s would become part of it: remove them", name)
	}
	return framework.EnvVar{Name: name, Value: value}, nil
}

func showEnv(v framework.EnvVar) string {
	if namesSecret(v.Name) {
		return v.Name + "=" + hidden
	}
	return v.Name + "=" + hideInURL(v.Value)
}

// ParseVolume reads HOST:CONTAINER, with an optional :ro or :rw.
func ParseVolume(text string) (framework.Volume, error) {
	parts := volumeForm.FindStringSubmatch(cleanPath(text))
	isPath := func(part string) bool {
		return len(part) > 1 && !slices.Contains([]string{"ro", "rw"}, strings.ToLower(part)) || part == "/"
	}
	if parts == nil || !isPath(parts[1]) || !isPath(parts[2]) {
		return framework.Volume{}, fmt.Errorf(`%q is not a volume: write both paths, as in /data:/mnt/data or D:\data:C:\data:ro`, text)
	}
	return framework.Volume{HostPath: parts[1], ContainerPath: parts[2], ReadOnly: strings.EqualFold(parts[3], "ro")}, nil
}

func showVolume(v framework.Volume) string {
	if v.ReadOnly {
		return v.HostPath + ":" + v.ContainerPath + ":ro"
	}
	return v.HostPath + ":" + v.ContainerPath
}

// ParseURI reads a file for Mesos to fetch, and to unpack if it is an archive.
func ParseURI(text string) (framework.URI, error) {
	value, err := parseQuoted(text)
	if err != nil {
		return framework.URI{}, err
	}
	fetched := framework.URI{Value: value, Extract: true}
	if isWebURL(value) {
		fetched.OutputFile, err = fetchedName(value)
	}
	return fetched, err
}

func parseScript(text string) (string, error) {
	path, err := parseQuoted(text)
	switch {
	case err != nil:
		return "", err
	case isWebURL(path):
		_, err = fetchedName(path)
	case strings.Contains(path, "://"):
		err = errors.New("only an http or https URL can be fetched as the script: use one, or a path on the node")
	case strings.HasPrefix(path, "-"):
		err = fmt.Errorf("%q would be read as an option: give the script's full path", path)
	}
	return path, err
}

func isWebURL(text string) bool {
	scheme, _, found := strings.Cut(strings.ToLower(text), "://")
	return found && (scheme == "http" || scheme == "https")
}

// fetchedName is a URL's file name. Left to itself, Mesos would keep the query in it.
func fetchedName(address string) (string, error) {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" {
		return "", errors.New("the URL is malformed: write it like https://host/folder/file")
	}
	name := u.Path[strings.LastIndexByte(u.Path, '/')+1:]
	if _, err := parseWord(name); err != nil || strings.Trim(name, ".") == "" || name[0] == '-' || strings.ContainsAny(name, `\:'"`) {
		return "", errors.New("the URL does not end in a plain file name: write it like https://host/folder/file")
	}
	return name, nil
}

func (p *pool) isWindows() bool { return strings.HasPrefix(strings.ToLower(p.OS), "windows") }

// standardCommand runs the script with hpcpack-mesos's three parameters, or with
// Slurm's. It also returns the script's URI, if it has to be fetched.
func (p *pool) standardCommand() (args []string, uris []framework.URI) {
	path := p.scriptPath
	if isWebURL(path) {
		name, _ := fetchedName(path) // parseScript has tried it.
		uris = []framework.URI{{Value: path, OutputFile: name, Executable: true}}
		if path = name; !p.isWindows() {
			path = "./" + name
		}
	}
	switch {
	case p.isWindows():
		args = []string{"powershell.exe", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File"}
	case p.scriptType() == ".sh":
		args = []string{"bash"}
	}
	if p.forSlurm {
		return slices.Concat(args, []string{path}, p.slurmArguments()), uris
	}
	return append(args, path, "-setupPath", p.setupPath, "-headnode", p.headnode, "-sslthumbprint", p.thumbprint), uris
}

// scriptType is the script's extension, in lower case.
func (p *pool) scriptType() string {
	name := p.scriptPath
	if isWebURL(name) {
		name, _ = fetchedName(name)
	}
	return strings.ToLower(name[max(0, strings.LastIndexByte(name, '.')):])
}
