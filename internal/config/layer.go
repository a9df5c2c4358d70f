package config

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hpcpool/hpcpool/internal/text/plain"
)

// These limits keep a load quick, although every pool inherits every list.
const (
	maxItems     = 200
	maxValueSize = 8 << 10
)

// rank orders the sources: the higher one wins.
type rank int

const (
	byDefault rank = iota
	byFile
	byVariable
	byCommandLine
)

// origin is where something was written.
type origin struct {
	rank rank
	// name is the flag, variable, argument or key.
	name string
	file string
	line int
}

// place is the shortest way to point at it.
func (o origin) place() string {
	switch {
	case o.rank == byDefault:
		return "default"
	case o.rank != byFile:
		return o.name
	case o.line == 0:
		return o.file
	}
	return fmt.Sprintf("%s:%d", o.file, o.line)
}

// String starts a message.
func (o origin) String() string {
	switch {
	case o.rank != byFile:
		return o.name
	case o.name == "":
		return o.place()
	}
	return o.place() + ": " + o.name
}

// layer is what one source says, by setting name.
type layer map[string]entry

// entry is a setting as written.
type entry struct {
	from  origin
	items []item
	// sections holds the mappings of a setting that is a list of them.
	sections []section
	// shown is the items as they are shown, once they are stored.
	shown []string
	// spoilt marks an entry whose error has been reported.
	spoilt bool
}

type item struct {
	text string
	from origin
}

// section is a mapping in the file: its top level, a pool or a window.
type section struct {
	from   origin
	values layer
}

func newEntry(from origin, texts ...string) entry {
	e := entry{from: from}
	for _, text := range texts {
		e.items = append(e.items, item{text, from})
	}
	return e
}

// resolve stores each setting's value from the first layer that has it.
func (f *findings) resolve(table []Row, layers ...layer) scope {
	resolved := layer{}
	for _, s := range table {
		chosen := entry{from: origin{name: "--" + s.Name}}
		if s.Default != "" {
			chosen = newEntry(chosen.from, s.Default)
		}
		for _, l := range layers {
			if e, ok := l[s.Name]; ok {
				chosen = e
				break
			}
		}
		resolved[s.Name] = f.store(s.Target, chosen)
	}
	return scope{findings: f, entries: resolved}
}

func (f *findings) store(to Target, e entry) entry {
	for _, it := range e.items {
		texts := []string{it.text}
		if to.isList() {
			texts = to.split(it.text)
		}
		if len(e.shown)+len(texts) > maxItems {
			f.fail(e.from, "the list has more than the limit of %d items: shorten it", maxItems)
			e.spoilt = true
			break
		}
		for _, text := range texts {
			shown, err := storeItem(to, text, it.from)
			if err != nil {
				f.fail(it.from, "%v", err)
				e.spoilt = true
				continue
			}
			e.shown = append(e.shown, shown)
		}
	}
	return e
}

func storeItem(to Target, text string, from origin) (string, error) {
	if len(text) > maxValueSize {
		return "", fmt.Errorf("the value is longer than the limit of %d KiB: shorten it", maxValueSize>>10)
	}
	if path := cleanPath(text); to.local && path != "" {
		isBare := func(path string) bool { return to.onPath && filepath.Base(path) == path }
		if from.rank == byFile && !filepath.IsAbs(path) && !isBare(path) {
			if text = filepath.Join(filepath.Dir(from.file), path); isBare(text) {
				text = "." + string(filepath.Separator) + text // Join drops it.
			}
		}
		// Expanding it would start a site that has a folder of this very name with no state.
		if found := shellExpansion.FindString(path); found != "" {
			return "", fmt.Errorf("only a shell knows what %s stands for: write the full path; if %s exists under that very name, move it there first",
				strings.TrimLeft(found, `/\`), text)
		}
	}
	return to.store(text)
}

// shellExpansion finds ~, ~user, $NAME, ${NAME}, $env:NAME and %NAME%.
var shellExpansion = regexp.MustCompile(`^~[^/\\]*|(^|[/\\])\$[A-Za-z_][\w:]*|\$\{\w+\}|%[A-Za-z_][\w()]+%`)

// findings gathers what is wrong or odd. What every pool inherits is said once.
type findings struct {
	errors, warnings []finding
	said             map[string]bool
}

type finding struct {
	line int
	text string
}

func (f *findings) fail(at origin, format string, args ...any) {
	f.errors = f.add(f.errors, at, fmt.Sprintf(format, args...))
}

func (f *findings) warn(at origin, format string, args ...any) {
	f.warnings = f.add(f.warnings, at, fmt.Sprintf(format, args...))
}

func (f *findings) add(list []finding, at origin, message string) []finding {
	text := plain.Line(at.String() + ": " + message)
	if f.said[text] {
		return list
	}
	f.said[text] = true
	return append(list, finding{at.line, text})
}

func (f *findings) err() error {
	if len(f.errors) == 0 {
		return nil
	}
	return errors.New(strings.Join(inFileOrder(f.errors), "\n"))
}

func inFileOrder(list []finding) []string {
	slices.SortStableFunc(list, func(a, b finding) int { return a.line - b.line })
	var texts []string
	for _, found := range list {
		texts = append(texts, found.text)
	}
	return texts
}

// failToRead adds a mend to the system's errors, which have none.
func (f *findings) failToRead(at origin, err error) {
	switch failure, ok := errors.AsType[*fs.PathError](err); {
	case !ok:
		f.fail(at, "%v", err)
	case errors.Is(err, fs.ErrNotExist):
		f.fail(at, "%s does not exist: check the path", failure.Path)
	default:
		f.fail(at, "%s cannot be read (%v): check the path, and that this account may read it", failure.Path, failure.Err)
	}
}
