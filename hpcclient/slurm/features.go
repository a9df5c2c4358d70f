package slurm

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// A group is a feature. Those of a pool come with a node when it joins, which is when
// Slurm puts it in its partition, so only others are given and taken away.

const longestFeature = 255

func (c *Client) isPoolFeature(name string) bool {
	for _, features := range c.config.Partitions {
		if words(features).has(name) {
			return true
		}
	}
	return strings.EqualFold(name, c.config.OwnerFeature)
}

func (c *Client) addToGroups(ctx context.Context, names, groups []string) error {
	for _, group := range groups {
		if !plainName.MatchString(group) || len(group) > longestFeature {
			return fmt.Errorf("%s cannot be a Slurm node's feature: use one name of ASCII letters, digits, underscores, dots and hyphens", quote(group))
		}
	}
	added := slices.DeleteFunc(slices.Clone(groups), c.isPoolFeature)
	return c.alter(ctx, names, nil, func(n nodeRecord) ([]change, error) {
		changes := n.editFeatures(func(features words) words {
			for _, group := range added {
				// Jobs tell cases apart.
				if !slices.Contains(features, group) {
					features = append(features, group)
				}
			}
			return features
		})
		if i := slices.IndexFunc(groups, func(group string) bool { return c.isPoolFeature(group) && !n.Features.has(group) }); i >= 0 {
			return changes, fmt.Errorf("joined without the feature %q, which is a pool's: add it to Feature= in the setup's slurmd --conf", groups[i])
		}
		return changes, nil
	})
}

func (c *Client) takeFromGroups(ctx context.Context, names, groups []string) error {
	taken := words(slices.DeleteFunc(slices.Clone(groups), c.isPoolFeature))
	return c.alter(ctx, names, []change{}, func(n nodeRecord) ([]change, error) {
		changes := n.editFeatures(func(features words) words {
			return slices.DeleteFunc(features, func(feature string) bool { return taken.has(feature) })
		})
		if i := slices.IndexFunc(groups, func(group string) bool { return c.isPoolFeature(group) && n.Features.has(group) }); i >= 0 {
			return changes, fmt.Errorf("keeps the feature %q, which is its pool's", groups[i])
		}
		return changes, nil
	})
}

// editFeatures returns the change, if any, that makes one edit to both of the node's lists.
// They differ where a plugin changes features by a reboot.
func (n nodeRecord) editFeatures(edit func(words) words) []change {
	available, active := edit(slices.Clone(n.Features)), n.ActiveFeatures
	if slices.Equal(available, n.Features) {
		return nil
	}
	if len(active) == 0 {
		active = n.Features
	}
	return []change{{features: strings.Join(available, ","), activeFeatures: strings.Join(edit(slices.Clone(active)), ",")}}
}
