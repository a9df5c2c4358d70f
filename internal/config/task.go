package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/internal/text/plain"
)

var (
	envVar   = kind[framework.EnvVar]{label: "NAME=value", parse: ParseEnv, show: showEnv}
	volume   = kind[framework.Volume]{label: "host:container[:ro]", parse: ParseVolume, show: showVolume}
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
	name = plain.Visible(name)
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

func showEnv(v framework.EnvVar) string { return v.Name + "=" + HideInVariable(v.Name, v.Value) }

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

// IsWindows reports whether the pool's machines run Windows.
func (p *Pool) IsWindows() bool { return strings.HasPrefix(strings.ToLower(p.OS), "windows") }

// buildCommand runs the script with the head type's arguments, unless the pool has a command.
func (p *Pool) buildCommand(runsImages bool) {
	if p.Given("command") {
		if p.Sound("command") && (len(p.Command.Args) == 0 || p.Command.Args[0] == "") {
			p.Fail("command", "it names no program: write a list such as [bash, /opt/join.sh]")
		}
		return
	}
	if p.UsesEntrypoint = runsImages && !p.Given("script-path"); p.UsesEntrypoint {
		p.Command.Args = p.Head.BuildArguments()
		return
	}
	p.Require("script-path", "the setup script's path on the nodes")
	path := p.scriptPath
	if isWebURL(path) {
		file, _ := ParseURI(path) // parseScript has tried it.
		file.Executable, file.Extract = true, false
		p.Command.URIs = slices.Insert(p.Command.URIs, 0, file)
		if path = file.OutputFile; !p.IsWindows() {
			path = "./" + path
		}
	}
	var shell []string
	switch {
	case p.IsWindows():
		shell = []string{"powershell.exe", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File"}
	case p.ScriptType() == ".sh":
		shell = []string{"bash"}
	}
	p.Command.Args = slices.Concat(shell, []string{path}, p.Head.BuildArguments())

	switch isPowerShell := p.ScriptType() == ".ps1"; {
	case p.IsWindows() && !isPowerShell:
		p.Warn("script-path", "pool %s is for %s, where PowerShell runs only a .ps1 file: name one, or change the pool's os", p.Name, p.OS)
	case !p.IsWindows() && isPowerShell:
		p.Warn("script-path", "pool %s is for %s, but this is a PowerShell script: name another, or change the pool's os", p.Name, p.OS)
	}
}

// ScriptType is the script's extension, in lower case.
func (p *Pool) ScriptType() string {
	name := p.scriptPath
	if isWebURL(name) {
		name, _ = fetchedName(name)
	}
	return strings.ToLower(name[max(0, strings.LastIndexByte(name, '.')):])
}
