package config

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// positionalNames are the settings that hpcpack-mesos takes as arguments, in its order.
var positionalNames = []string{"script-path", "setup-path", "headnode", "ssl-thumbprint", "client-cert"}

// Source is a command line's flags, from which settings can be loaded.
type Source struct {
	flags map[string]*flagValue
}

// AddFlags defines a flag for every setting that has one.
func AddFlags(flags *pflag.FlagSet) *Source {
	normalize := flags.GetNormalizeFunc()
	flags.SetNormalizeFunc(func(flags *pflag.FlagSet, name string) pflag.NormalizedName {
		if name == "node_group" { // As hpcpack-mesos spells it.
			name = "node-group"
		}
		return normalize(flags, name)
	})

	source := &Source{flags: map[string]*flagValue{}}
	for _, s := range allSettings() {
		if !s.hasFlag() {
			continue
		}
		value := &flagValue{row: s}
		source.flags[s.Name] = value
		flag := flags.VarPF(value, s.Name, s.short, s.usage())
		if s.Target.label == yesOrNo.label {
			flag.NoOptDefVal = "true"
		}
	}
	return source
}

func (s Row) usage() string {
	usage := s.Help
	if s.Target.isList() {
		usage += "; repeatable"
	}
	if s.Derived != "" {
		usage += " (default: " + s.Derived + ")"
	}
	return usage
}

// Owns tells whether [AddFlags] defined a flag. [Source.Load] reads the variables
// of those itself, since an argument and the file rank on either side of them.
func Owns(flag *pflag.Flag) bool {
	_, ours := flag.Value.(*flagValue)
	return ours
}

// flagValue keeps a flag's text. Parsing waits for Load, which reports every error at once.
type flagValue struct {
	row   Row
	texts []string
}

func (v *flagValue) Set(text string) error {
	if !v.row.Target.isList() {
		v.texts = nil
	}
	v.texts = append(v.texts, text)
	return nil
}

func (v *flagValue) String() string {
	if v.texts == nil {
		return v.row.Default
	}
	return strings.Join(v.texts, ",")
}

func (v *flagValue) Type() string { return v.row.Target.label }

// GetSlice returns each use of the flag, for those who pass a command line on.
func (v *flagValue) GetSlice() []string { return slices.Clone(v.texts) }

func (s *Source) commandLine(positionals []string, f *findings) layer {
	values := layer{}
	for name, value := range s.flags {
		if value.texts != nil {
			values[name] = newEntry(origin{rank: byCommandLine, name: "--" + name}, value.texts...)
		}
	}
	if len(positionals) == 0 {
		return values
	}
	if len(positionals) != len(positionalNames) {
		f.fail(origin{name: "arguments"}, "%d given: give all five (%s) or none, and put quotes around a value with spaces",
			len(positionals), keyOf(strings.Join(positionalNames, " ")))
		for _, name := range positionalNames {
			values[name] = entry{from: origin{rank: byCommandLine, name: "arguments"}, spoilt: true}
		}
		return values
	}
	for i, name := range positionalNames {
		f.addArgument(values, name, fmt.Sprintf("argument %d (%s)", i+1, keyOf(name)), positionals[i])
	}
	return values
}

// addArgument gives a setting its value from an argument, with which its flag must agree.
func (f *findings) addArgument(values layer, name, label, text string) {
	given := newEntry(origin{rank: byCommandLine, name: label}, text)
	if flag, both := values[name]; both {
		scratch := rowNamed(allSettings(), name).Target
		a, b := f.store(scratch, given), f.store(scratch, flag)
		if !a.spoilt && !b.spoilt && !slices.Equal(a.shown, b.shown) {
			f.fail(given.from, "%s contradicts --%s %s: give only one of them", a.shown[0], name, b.shown[0])
		}
	}
	values[name] = given
}

func environment() layer {
	values := layer{}
	for _, s := range allSettings() {
		from := origin{rank: byVariable, name: Variable(s.Name)}
		switch text := os.Getenv(from.name); {
		case text == "" || s.fileOnly:
		case s.Target.isList():
			values[s.Name] = newEntry(from, VariableItems(text)...)
		default:
			values[s.Name] = newEntry(from, text)
		}
	}
	return values
}

// VariableItems cuts the variable of a repeatable flag into its uses, one a line.
func VariableItems(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
}
