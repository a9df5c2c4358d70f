package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hpcpool/hpcpool/internal/web/api"
)

// completionLimit keeps a controller that hangs from freezing the shell.
const completionLimit = 2 * time.Second

// completeNames offers names from the running controller, or none if it does not answer.
func (r *remote) completeNames(sources ...func(api.Status) []string) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, typed string) (choices []cobra.Completion, _ cobra.ShellCompDirective) {
		// Cobra runs none of the command's hooks before a completion.
		if len(args) > 0 || applyEnvironment(command.Flags()) != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		client, err := api.NewClient(r.target)
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		ctx, cancel := context.WithTimeout(command.Context(), completionLimit)
		defer cancel()
		status, _ := client.Status(ctx)
		for _, source := range sources {
			for _, name := range source(status) {
				// Shells match by case, and names do not.
				if len(name) >= len(typed) && strings.EqualFold(name[:len(typed)], typed) && !strings.ContainsFunc(name, specialToShells) {
					choices = append(choices, typed+name[len(typed):])
				}
			}
		}
		return choices, cobra.ShellCompDirectiveNoFileComp
	}
}

func specialToShells(r rune) bool {
	return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-", r)
}

func namesOfPools(status api.Status) (names []string) {
	for _, pool := range status.Pools {
		names = append(names, pool.Name)
	}
	return names
}

func namesOfNodes(status api.Status) (names []string) {
	for _, node := range status.Nodes {
		names = append(names, node.Name)
	}
	return names
}

func namesOfFailedHosts(status api.Status) (names []string) {
	for _, host := range status.FailedHosts {
		names = append(names, host.Host)
	}
	return names
}
