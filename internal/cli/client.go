package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/eventlog"
	"github.com/hpcpool/hpcpool/internal/web/api"
)

// remote has the flags of every command that talks to a running controller.
type remote struct {
	target api.Target
	json   bool
}

// addRemoteFlags also has the shell complete the argument with the controller's names of these kinds.
func addRemoteFlags(command *cobra.Command, names ...nameKind) *remote {
	r := &remote{}
	flags := command.Flags()
	flags.StringVar(&r.target.Address, "addr", "", "the controller's `ADDRESS` (default: as noted in the state directory, or 127.0.0.1:8350)")
	flags.StringVar(&r.target.StateDir, "state-dir", config.DefaultStateDir, "the controller's state `DIR`, which has its address and token")
	flags.StringVar(&r.target.TokenFile, "token-file", "", "the `FILE` with the controller's token (default: token, in the state directory)")
	flags.StringVar(&r.target.CAFile, "ca", "", "a `FILE` of certificates to which the controller's own must chain")
	flags.BoolVar(&r.json, "json", false, "print JSON")
	cobra.CheckErr(command.MarkFlagDirname("state-dir"))
	cobra.CheckErr(command.RegisterFlagCompletionFunc("addr", cobra.NoFileCompletions))
	command.ValidArgsFunction = r.completeNames(names)
	return r
}

// askController prints the controller's answer as JSON, or else with show.
func askController[Reply any](command *cobra.Command, r *remote, ask func(*api.Client) (Reply, error), show func(Reply) string) error {
	client, err := api.NewClient(r.target)
	if errors.Is(err, api.ErrUnreachable) {
		return withRemoteExit(err)
	} else if err != nil {
		return badInput(err)
	}
	out := command.OutOrStdout()
	reply, err := ask(client)
	refusal, refused := errors.AsType[*api.Error](err)
	switch {
	case refused && r.json:
		return errors.Join(withRemoteExit(err), printIndented(out, refusal))
	case err != nil:
		return withRemoteExit(err)
	case r.json:
		return printIndented(out, reply)
	}
	_, err = io.WriteString(out, show(reply))
	return err
}

func withRemoteExit(err error) error {
	if errors.Is(err, api.ErrUnreachable) {
		return &exitError{exitUnreachable, fmt.Errorf("%w\n%s", err,
			"Find a running one with its --state-dir or --addr, or start one with 'hpcpool run' or 'hpcpool demo --keep'.")}
	}
	blameInput := []api.Code{api.UnknownName, api.BadRequest, api.TooLarge, api.ReloadRefused, api.Conflict}
	if refusal, refused := errors.AsType[*api.Error](err); refused && slices.Contains(blameInput, refusal.Code) {
		return badInput(err)
	}
	return err
}

func printIndented[T any](out io.Writer, value T) error {
	text, err := json.MarshalIndent(value, "", "  ")
	if err == nil {
		_, err = out.Write(append(eventlog.ASCII(text), '\n'))
	}
	return err
}
