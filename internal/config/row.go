package config

import (
	"errors"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/internal/text/units"
)

// Row is a setting that another package adds to the site's table or the pools'.
// A row with no Target adds its Help and Derived to those of the setting of that name.
type Row struct {
	// Name is the flag's, from which the key and the variable follow.
	Name string
	// Before names the row that follows it in listings. Without that it comes last.
	Before string
	// Target comes from a function below.
	Target Target
	// Default is written as someone would. Derived describes one that follows from other settings.
	Default, Derived string
	Help             string
	// Cluster marks a pool setting that, outside the pools, also says which head to talk to.
	Cluster bool
}

func (r Row) isNote() bool { return r.Target.store == nil }

func (r Row) setting() setting {
	s := setting{name: r.Name, target: r.Target, fallback: r.Default, derived: r.Derived, help: r.Help, cluster: r.Cluster}
	if r.Target.label == secret.label {
		s.only = variableOnly
	}
	return s
}

func withRows[Part interface{ Rows() []Row }](table []setting, parts []Part) []setting {
	place := func(name string) int { return slices.IndexFunc(table, func(s setting) bool { return s.name == name }) }
	for _, part := range parts {
		for _, r := range part.Rows() {
			if r.isNote() {
				noted := &table[place(r.Name)]
				noted.help += r.Help
				noted.derived += r.Derived
				continue
			}
			s := r.setting()
			s.headAccess = true
			at := len(table)
			if r.Before != "" {
				at = place(r.Before)
			}
			table = slices.Insert(table, at, s)
		}
	}
	return table
}

// Word is a name on one line.
func Word(field *string) Target { return into(field, word) }

// File is a path on this machine, which in a file is relative to that file.
func File(field *string) Target { return into(field, localFile) }

// Path is left as it is written.
func Path(field *string) Target {
	return into(field, kind[string]{label: "path", parse: parseQuoted, show: hideInURL})
}

// Secret is never shown, and only a variable can give it.
func Secret(field *string) Target { return into(field, secret) }

// Addresses are those of servers, with commas between them, or one zk:// address. A login is never shown.
func Addresses(field *[]string) Target {
	return splitInto(field, kind[string]{label: "address", parse: parseWord, show: hideLogin}, SplitMasters)
}

// Duration refuses zero with the given message.
func Duration(field *time.Duration, ifZero string) Target {
	return into(field, kind[time.Duration]{label: "duration", show: units.FormatDuration, parse: func(text string) (time.Duration, error) {
		d, err := durationOrNone.parse(text)
		if err == nil && d == 0 {
			err = errors.New(ifZero)
		}
		return d, err
	}})
}

// Choice is one of some words.
func Choice(field *string, choices ...string) Target { return into(field, oneOf(choices...)) }

// Text is whatever parse accepts. label names it in help.
func Text(field *string, label string, parse func(string) (string, error)) Target {
	return into(field, textKind(label, parse))
}

// Name is a word that passes check.
func Name(field *string, check func(string) error) Target { return into(field, checkedName(check)) }

// Names is a list of [Name], with commas between them.
func Names(field *[]string, check func(string) error) Target {
	return splitInto(field, checkedName(check), atCommas)
}

func checkedName(check func(string) error) kind[string] {
	return textKind("name", func(text string) (string, error) {
		name, err := parseWord(text)
		if err != nil {
			return "", err
		}
		return name, check(name)
	})
}
