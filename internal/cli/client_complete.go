package cli

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/web/api"
)

// completionLimit keeps a controller that hangs from freezing the shell.
const completionLimit = 2 * time.Second

// nameKind is what an argument may name.
type nameKind int

const (
	allPools nameKind = iota
	allNodes
	heldNodes
	failedHosts
	allLeases
)

var safeInShells = regexp.MustCompile(`^[\w.-]*$`)

// completeNames offers names from the running controller, or none if it does not answer.
func (r *remote) completeNames(kinds []nameKind) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, typed string) (choices []cobra.Completion, _ cobra.ShellCompDirective) {
		// Cobra runs none of the command's hooks before a completion.
		if len(kinds) == 0 || len(args) > 0 || completeFlags(command.Flags()) != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		names := r.names(command.Context(), grow.Selection{All: slices.Contains(kinds, allNodes) || slices.Contains(kinds, heldNodes)})
		for _, kind := range kinds {
			for _, name := range names[kind] {
				// Shells match by case, and names do not.
				if len(name) >= len(typed) && strings.EqualFold(name[:len(typed)], typed) && safeInShells.MatchString(name) {
					choices = append(choices, typed+name[len(typed):])
				}
			}
		}
		return choices, cobra.ShellCompDirectiveNoFileComp
	}
}

func (r *remote) names(ctx context.Context, nodes grow.Selection) map[nameKind][]string {
	client, err := api.NewClient(r.target)
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, completionLimit)
	defer cancel()
	status, _ := client.Status(ctx, nodes)
	names := map[nameKind][]string{}
	for _, pool := range status.Pools {
		names[allPools] = append(names[allPools], pool.Name)
	}
	for _, node := range status.Nodes {
		names[allNodes] = append(names[allNodes], node.Name)
		if node.State != heartbeat.Closed {
			names[heldNodes] = append(names[heldNodes], node.Name)
		}
	}
	for _, host := range status.FailedHosts {
		names[failedHosts] = append(names[failedHosts], host.Host)
	}
	for _, lease := range status.Leases {
		names[allLeases] = append(names[allLeases], lease.Name)
	}
	return names
}
