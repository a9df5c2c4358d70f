package cli

import (
	"errors"
	"strconv"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// decimal is an int flag that reads 010 as ten, as the settings do. By itself, pflag reads that as octal.
type decimal struct{ pflag.Value }

func (d decimal) Set(text string) error {
	number, err := strconv.Atoi(text)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return errors.New("it is too large")
	case err != nil:
		return errors.New("it is not a whole number: write digits only, such as 12")
	}
	return d.Value.Set(strconv.Itoa(number))
}

func readNumbersAsDecimal(command *cobra.Command) {
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		if flag.Value.Type() == "int" {
			flag.Value = decimal{flag.Value}
		}
	})
	for _, child := range command.Commands() {
		readNumbersAsDecimal(child)
	}
}
