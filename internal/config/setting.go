package config

import "strings"

// setting is one row of a table.
type setting struct {
	// name is the flag's name, from which the key and the variable follow.
	name, short string
	target      Target
	// fallback is the default, as someone would write it.
	fallback string
	// derived describes a default that follows from other settings.
	derived string
	help    string
	only    restriction
	// reloadable marks a site setting that a reload simply applies, as it does every pool setting.
	reloadable bool
	// headAccess marks one that goes into the head's client without saying which
	// cluster it serves, so that a reload can apply it by replacing the client.
	headAccess bool
	// cluster marks a pool setting that, outside a pool, also says which head to talk to.
	cluster bool
}

// restriction keeps a setting out of some sources.
type restriction int

const (
	anywhere restriction = iota
	fileOnly
	// variableOnly is for secrets, which would show in process lists and shared files.
	variableOnly
	notInFile
)

func (s setting) hasFlag() bool     { return s.only == anywhere || s.only == notInFile }
func (s setting) hasVariable() bool { return s.only != fileOnly }
func (s setting) hasKey() bool      { return s.only == anywhere || s.only == fileOnly }

func keyOf(name string) string { return strings.ReplaceAll(name, "-", "_") }

const variablePrefix = "HPCPOOL_"

// Variable returns the environment variable that stands for a flag.
func Variable(flag string) string { return variablePrefix + strings.ToUpper(keyOf(flag)) }

// kind is a type of value: how it is read, and how it is shown.
type kind[T any] struct {
	// label names the argument in help.
	label string
	parse func(text string) (T, error)
	// show must give equal values the same text, and hide any secret.
	show func(value T) string
	// local marks a path on this machine, which in a file is relative to that file.
	local bool
}

// Target is a kind that is bound to the field that takes its value.
type Target struct {
	label string
	local bool
	// split is set for a list. It cuts one text into items.
	split func(text string) []string
	// store parses an item, keeps it, and returns it as shown.
	store func(text string) (string, error)
}

func (t Target) isList() bool { return t.split != nil }

func into[T any](field *T, k kind[T]) Target {
	return k.bind(func(value T) { *field = value })
}

// optional leaves the field nil unless the setting is given.
func optional[T any](field **T, k kind[T]) Target {
	return k.bind(func(value T) { *field = &value })
}

// appended is a list whose items may hold commas.
func appended[T any](field *[]T, k kind[T]) Target {
	return splitInto(field, k, whole)
}

func splitInto[T any](field *[]T, k kind[T], split func(string) []string) Target {
	list := k.bind(func(value T) { *field = append(*field, value) })
	list.split = split
	return list
}

func (k kind[T]) bind(keep func(T)) Target {
	return Target{label: k.label, local: k.local, store: func(text string) (string, error) {
		value, err := k.parse(text)
		if err != nil {
			return "", err
		}
		keep(value)
		return k.show(value), nil
	}}
}

func whole(text string) []string { return []string{text} }

func atCommas(text string) []string {
	var items []string
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// allSettings returns the top level's table, bound to fields that nobody reads.
func allSettings() []setting { return append(newSite().table(), newPool().table()...) }

// settingNamed returns the zero setting if there is none.
func settingNamed(table []setting, name string) setting {
	for _, s := range table {
		if s.name == name {
			return s
		}
	}
	return setting{}
}
