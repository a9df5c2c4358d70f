package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/internal/text/plain"
)

// Target is a kind that is bound to the field that takes its value.
type Target struct {
	label string
	// local marks a path on this machine, which in a file is relative to that file.
	local bool
	// onPath marks a local program, whose bare name is looked for on PATH.
	onPath bool
	// secret allows only a variable, since flags show in process lists, and files are shared.
	secret bool
	// split is set for a list. It cuts one text into items.
	split func(text string) []string
	// store parses an item, keeps it, and returns it as shown.
	store func(text string) (string, error)
}

func (t Target) isList() bool { return t.split != nil }

func (k kind[T]) bind(keep func(T)) Target {
	return Target{label: k.label, store: func(text string) (string, error) {
		value, err := k.parse(text)
		if err != nil {
			return "", err
		}
		keep(value)
		return k.show(value), nil
	}}
}

func into[T any](field *T, k kind[T]) Target { return k.bind(func(value T) { *field = value }) }

// optional leaves the field nil unless the setting is given.
func optional[T any](field **T, k kind[T]) Target { return k.bind(func(value T) { *field = &value }) }

// listOf is a list whose texts are cut into items by split.
func listOf[T any](field *[]T, k kind[T], split func(string) []string) Target {
	list := k.bind(func(value T) { *field = append(*field, value) })
	list.split = split
	return list
}

// whole splits nothing, for items that may hold commas.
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

// Text is whatever parse accepts. label names it in help.
func Text(field *string, label string, parse func(string) (string, error)) Target {
	return into(field, textKind(label, parse))
}

// Word is a name on one line.
func Word(field *string) Target { return Text(field, "name", parseQuoted) }

// File is a path on this machine, which in a file is relative to that file.
func File(field *string) Target { return localPath(field, "file") }

func localPath(field *string, label string) Target {
	path := Text(field, label, parseQuoted)
	path.local = true
	return path
}

// Program is a [File] to run, or the bare name of one on PATH.
func Program(field *string) Target {
	program := localPath(field, "path")
	program.onPath = true
	return program
}

// Path is left as it is written.
func Path(field *string) Target {
	return into(field, kind[string]{label: "path", parse: parseQuoted, show: hideInURL})
}

// Secret is never shown, and only a variable can give it.
func Secret(field *string) Target {
	return Target{label: "secret", secret: true, store: func(text string) (string, error) {
		*field = text
		return hidden, nil
	}}
}

// Addresses are those of servers, with commas between them, or one zk:// address. A login is never shown.
func Addresses(field *[]string) Target {
	return listOf(field, kind[string]{label: "address", parse: parseWord, show: hideLogin}, SplitMasters)
}

// Duration refuses zero with the given message.
func Duration(field *time.Duration, ifZero string) Target {
	return into(field, durationOrNone.checked(func(d time.Duration) error {
		if d == 0 {
			return errors.New(ifZero)
		}
		return nil
	}))
}

// Choice is one of some words.
func Choice(field *string, choices ...string) Target {
	return Text(field, strings.Join(choices, "|"), func(text string) (string, error) {
		if choice := strings.ToLower(plain.Visible(text)); slices.Contains(choices, choice) {
			return choice, nil
		}
		return "", fmt.Errorf("%q is not a choice: write %s", text, strings.Join(choices, " or "))
	})
}

// Name is a word that passes check.
func Name(field *string, check func(string) error) Target {
	return into(field, textKind("name", parseWord).checked(check))
}

// Names is a list of [Name], with commas between them.
func Names(field *[]string, check func(string) error) Target {
	return listOf(field, textKind("name", parseWord).checked(check), atCommas)
}
