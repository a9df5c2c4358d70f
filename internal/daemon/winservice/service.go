// Package winservice installs hpcpool as a Windows service, and runs it as one.
// Whatever needs no call to Windows is in files that build everywhere.
package winservice

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/hpcpool/hpcpool/internal/config"
)

// ErrNotWindows is what every call gives on another system.
var ErrNotWindows = errors.New("this command is for Windows; with systemd, use the unit hpcpool.service from the .deb or the archive: systemctl enable --now hpcpool")

// Service is one installed controller.
type Service struct {
	Name string
	// Directory is where it runs. Windows would start it in System32, where every
	// relative path, and the default state directory, would mean something else.
	Directory string
	// Arguments are those of 'hpcpool run'.
	Arguments []string
}

// Account is who a service runs as. The zero Account is LocalSystem.
type Account struct{ Name, Password string }

var serviceName = regexp.MustCompile(`^\w[\w.-]{0,79}$`)

// CheckName admits what can also name an event source and a virtual account.
func CheckName(name string) error {
	if !serviceName.MatchString(name) {
		return fmt.Errorf("--name: %q cannot name a service: use up to 80 letters, digits, dots, hyphens and underscores", name)
	}
	return nil
}

// RunArguments writes out again the settings that a command line gave.
func RunArguments(flags *pflag.FlagSet, positionals []string) []string {
	var args []string
	flags.Visit(func(flag *pflag.Flag) {
		if uses, ok := flag.Value.(interface{ GetSlice() []string }); ok && config.Owns(flag) {
			for _, text := range uses.GetSlice() {
				args = append(args, "--"+flag.Name+"="+text)
			}
		}
	})
	if len(positionals) > 0 {
		args = append(append(args, "--"), positionals...)
	}
	return args
}

// commandLine is what follows the program's path. Installed services hold it, so
// later releases must go on reading it.
func (s Service) commandLine() []string {
	return append([]string{"service", "run", "--name", s.Name, "--directory", s.Directory}, s.Arguments...)
}

// parseCommandLine is the reverse of commandLine, given the program's path too.
func parseCommandLine(args []string) (s Service, ours bool) {
	const fixed = 7
	if len(args) < fixed {
		return Service{}, false
	}
	s = Service{Name: args[4], Directory: args[6], Arguments: args[fixed:]}
	return s, slices.Equal(s.commandLine(), args[1:])
}

// CheckSources refuses settings that would not reach a service, or not in secret.
func CheckSources(settings config.Effective) error {
	values := slices.Clone(settings.Site)
	for _, pool := range settings.Pools {
		values = append(values, pool.Values...)
	}
	var faults []string
	for _, value := range values {
		if fault := sourceFault(value); fault != "" && !slices.Contains(faults, fault) {
			faults = append(faults, fault)
		}
	}
	if faults == nil {
		return nil
	}
	return errors.New(strings.Join(faults, "\n"))
}

func sourceFault(value config.Value) string {
	const hidden, unseen = "(hidden)", "a service does not get this shell's variables"
	flag := strings.ReplaceAll(value.Key, "_", "-")
	hasSecret := strings.Contains(strings.Join(value.Texts, ""), hidden)
	switch byVariable := value.From == config.Variable(flag); {
	case byVariable && slices.Equal(value.Texts, []string{hidden}):
		return fmt.Sprintf("%s: %s: put the secret in a file, give that as --%s-file, and unset the variable", value.From, unseen, flag)
	case byVariable && hasSecret:
		return fmt.Sprintf("%s: %s: write it as %s in the --config file, and unset the variable", value.From, unseen, value.Key)
	case byVariable:
		return fmt.Sprintf("%s: %s: give --%s instead, or unset the variable", value.From, unseen, flag)
	case hasSecret && !strings.Contains(value.From, ":") && value.From != "default":
		return fmt.Sprintf("%s: it holds a secret, and every user can read a service's command line: write it as %s in the --config file", value.From, value.Key)
	}
	return ""
}

// TeardownCommand is what to type in PowerShell to give the service's machines back.
func (s Service) TeardownCommand() string {
	words := []string{"cd", quoted(s.Directory) + ";", "hpcpool", "teardown"}
	for _, arg := range s.Arguments {
		words = append(words, quoted(arg))
	}
	return strings.Join(words, " ")
}

// singleQuotes are all the characters that PowerShell takes for one.
var singleQuotes = regexp.MustCompile("['\u2018-\u201b]")

func quoted(text string) string { return "'" + singleQuotes.ReplaceAllString(text, "$0$0") + "'" }
