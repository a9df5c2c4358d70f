package permission

import (
	"slices"
	"strings"
)

// Error names every breach of the rule on the way to a file, and ends with the commands that mend them.
type Error struct{ faults []fault }

type fault struct {
	problem  string
	commands []string
}

func (e *Error) Error() string {
	var problems, commands []string
	for _, f := range e.faults {
		if !slices.Contains(problems, f.problem) {
			problems, commands = append(problems, f.problem), append(commands, f.commands...)
		}
	}
	text := strings.Join(problems, "; ")
	if len(commands) == 0 {
		return text
	}
	return text + ". Replace whatever others may have read or put there, and run: " + strings.Join(commands, "; ")
}

func refusal(faults []fault, otherwise error) error {
	if len(faults) > 0 {
		return &Error{faults}
	}
	return otherwise
}
