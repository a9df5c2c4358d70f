package trace

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/hpcpool/hpcpool/internal/text/plain"
)

// headerSearch tries each of a file's first lines as the header.
type headerSearch struct {
	options Options
	// nearest is the line that came closest, for the error.
	nearest     *header
	nearestLine int
}

func (s *headerSearch) try(line string, number int) (*header, error) {
	if hint, found := strings.CutPrefix(strings.ToLower(strings.Trim(line, `" `)), "sep="); found && hint != "" {
		s.options.Separator = cmp.Or(s.options.Separator, Separator(hint[:1]))
		return nil, nil
	}
	separators := []Separator{",", ";", "\t", "|", spaces}
	if s.options.Separator != "" {
		separators = []Separator{s.options.Separator}
	} else if strings.HasPrefix(strings.TrimSpace(line), ";") {
		// An empty first column, unless it is a comment of Standard Workload Format.
		separators = []Separator{";"}
	} else if delimiter := delimiterOf(line); delimiter != "" {
		separators = []Separator{delimiter}
	}

	var found *header
	for _, separator := range separators {
		// Spaces are a last resort, since they also stand between words.
		if separator == spaces && len(separators) > 1 && (found != nil || strings.ContainsAny(line, ",;\t|")) {
			continue
		}
		h := newHeader(line, separator, s.options)
		switch lacks := len(h.lacks()); {
		case lacks == 0 && found != nil:
			return nil, fmt.Errorf("line %d: both %q and %q could be the separator: choose one with --separator", number, found.separator, separator)
		case lacks == 0:
			found = h
		case lacks < 3 && (s.nearest == nil || lacks < len(s.nearest.lacks())):
			s.nearest, s.nearestLine = h, number
		}
	}
	return found, nil
}

// headerIn returns nil unless the present line is a header. One that lacks a
// column is refused, since its rows would be read by the header before it.
func (t *table) headerIn(line string) (*header, error) {
	if !mayBeHeader(line) {
		return nil, nil
	}
	search := headerSearch{options: t.options}
	h, err := search.try(line, t.lines.number)
	if near := search.nearest; h == nil && err == nil && near != nil && near.separator == t.separator && len(near.lacks()) == 1 {
		return nil, search.failure()
	}
	return h, err
}

// mayBeHeader spares the search for most rows of jobs, which have several numbers that stand alone.
func mayBeHeader(line string) bool {
	const mostNumbers = 2
	numbers := 0
	for word := range strings.FieldsFuncSeq(line, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if word[0] >= '0' && word[0] <= '9' {
			if numbers++; numbers > mostNumbers {
				return false
			}
		}
	}
	return true
}

var betweenWords = regexp.MustCompile(`[^\pL\pN_]+`)

// delimiterOf finds what sacct's --delimiter was: the marks that stand between all the header's words.
func delimiterOf(line string) Separator {
	gaps := slices.Compact(betweenWords.FindAllString(strings.TrimSpace(line), -1))
	if len(gaps) != 1 || strings.Contains(gaps[0], `"`) || strings.Trim(gaps[0], ",;\t ") == "" {
		return ""
	}
	return Separator(strings.TrimSpace(gaps[0]))
}

const sacctCommand = "sacct --allusers --allocations --duplicates --parsable2 --format JobID,Submit,Eligible,Elapsed,AllocCPUS,NNodes,Timelimit"

func (s *headerSearch) failure() error {
	h := s.nearest
	if h == nil {
		return errors.New("it has neither rows of Standard Workload Format nor a header that names the submit time, run time and cores: " +
			"add a header such as submit,run_time,cores, or name yours with --submit-column, --run-time-column, --cores-column and --separator")
	}
	advice := "add what is missing, or name it with that flag"
	if h.isNamed(coresColumn, "AllocCPUS", "NCPUS") {
		advice = "for Slurm, run " + sacctCommand
	}
	return fmt.Errorf("line %d: the header %s has no column for %s: %s",
		s.nearestLine, excerpt(strings.Join(h.names, ", "), 120), strings.Join(h.lacks(), " or "), advice)
}

// excerpt quotes outside text for a message.
func excerpt(text string, length int) string { return strconv.Quote(plain.Cut(text, length)) }
