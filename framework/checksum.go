package framework

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// exitBadDownload is outside the codes of the node scripts.
const exitBadDownload = 30

// The archives that Mesos's fetcher unpacks.
var (
	tarFile  = regexp.MustCompile(`\.(tar|tgz|tbz2|txz|tar\.(gz|bz2|xz))$`)
	zipFile  = regexp.MustCompile(`\.zip$`)
	gzipFile = regexp.MustCompile(`\.gz$`)
)

// verifying returns a command that first checks each file that has a SHA256, since
// Mesos's fetcher cannot. Such an archive is unpacked only after every check.
func (c Command) verifying(machine Offer) Command {
	files := slices.DeleteFunc(slices.Clone(c.URIs), func(u URI) bool { return u.SHA256 == "" })
	switch {
	case len(files) == 0 || len(c.Args) == 0 || c.Args[0] == "":
	case machine.IsWindows():
		c.Args = []string{"powershell.exe", "-NoProfile", "-NonInteractive", "-Command", verifyInPowerShell(files, c.Args)}
	default:
		c.Args = append([]string{"/bin/sh", "-c", verifyInShell(files), "sh"}, c.Args...)
	}
	return c
}

// IsWindows goes by the machine's os attribute.
func (o Offer) IsWindows() bool {
	return slices.ContainsFunc(o.Attributes, func(a Attribute) bool {
		return strings.EqualFold(a.Name, "os") && strings.HasPrefix(strings.ToLower(a.Value), "windows")
	})
}

func (u URI) mismatch() string {
	return "hpcpool: " + u.OutputFile + " does not have the SHA-256 " + u.SHA256 + ", so nothing was run"
}

// unpacker is the command that takes the file's name, or "".
func (u URI) unpacker() string {
	switch {
	case !u.Extract:
	case tarFile.MatchString(u.OutputFile):
		return "tar -xf"
	case zipFile.MatchString(u.OutputFile):
		return "unzip -oq"
	case gzipFile.MatchString(u.OutputFile):
		return "gzip -df"
	}
	return ""
}

func verifyInShell(files []URI) string {
	quote := func(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
	var checks, unpacking strings.Builder
	for _, f := range files {
		path := quote("./" + f.OutputFile)
		fmt.Fprintf(&checks, `[ "$(sha256sum <%s)" = %s ] || { echo %s >&2; exit %d; }; `, path, quote(f.SHA256+"  -"), quote(f.mismatch()), exitBadDownload)
		if program := f.unpacker(); program != "" {
			fmt.Fprintf(&unpacking, "%s %s || exit %d; ", program, path, exitBadDownload)
		}
	}
	return checks.String() + unpacking.String() + `exec "$@"`
}

// powerShellQuote also finds typographic quotes, which end a string as well.
var powerShellQuote = regexp.MustCompile(`['‘’‚‛]`)

func verifyInPowerShell(files []URI, args []string) string {
	quote := func(text string) string { return "'" + powerShellQuote.ReplaceAllString(text, "$0$0") + "'" }
	var checks, unpacking strings.Builder
	for _, f := range files {
		path := quote("./" + f.OutputFile)
		fmt.Fprintf(&checks, "if ((Get-FileHash -Algorithm SHA256 -LiteralPath %s).Hash -ne %s) { [Console]::Error.WriteLine(%s); exit %d }; ",
			path, quote(f.SHA256), quote(f.mismatch()), exitBadDownload)
		switch program := f.unpacker(); {
		case program == "":
		case zipFile.MatchString(f.OutputFile):
			fmt.Fprintf(&unpacking, "Expand-Archive -Force -LiteralPath %s -DestinationPath .; ", path)
		default:
			fmt.Fprintf(&unpacking, "%s %s; if ($LASTEXITCODE) { exit %d }; ", program, path, exitBadDownload)
		}
	}
	// PowerShell 5.1's own call operator loses quotes and empty arguments.
	return "$ErrorActionPreference = 'Stop'; $ProgressPreference = 'SilentlyContinue'; " + checks.String() + unpacking.String() +
		"$start = New-Object Diagnostics.ProcessStartInfo " + quote(args[0]) + ", " + quote(strings.Join(convert(args[1:], windowsArgument), " ")) +
		"; $start.UseShellExecute = $false; $task = [Diagnostics.Process]::Start($start); $task.WaitForExit(); exit $task.ExitCode"
}

var backslashesBeforeQuote = regexp.MustCompile(`(\\*)("|$)`)

// windowsArgument is syscall.EscapeArg, which only Windows builds have.
func windowsArgument(arg string) string {
	if arg != "" && !strings.ContainsAny(arg, " \t\n\"") {
		return arg
	}
	return `"` + strings.ReplaceAll(backslashesBeforeQuote.ReplaceAllString(arg, "$1$1$2"), `"`, `\"`) + `"`
}
