package hpcpack

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

type newGroup struct {
	Name        string `json:"name"`
	Description string `json:"description"`
}

// listGroups returns the names of all node groups, as the head spells them.
func (c *Client) listGroups(ctx context.Context) ([]string, error) {
	return read(ctx, c.heads, get(GroupsRoute), decodeGroups)
}

func decodeGroups(reply []byte) ([]string, error) {
	groups, err := unmarshal[[]string](reply)
	if err != nil {
		return nil, err
	}
	if i := slices.Index(groups, ""); i >= 0 {
		return nil, fmt.Errorf("group %d has no name", i+1)
	}
	return groups, nil
}

// addToGroups matches group names in any case.
func (c *Client) addToGroups(ctx context.Context, names, groups []string) error {
	if len(names) == 0 || len(groups) == 0 {
		return nil
	}
	for _, group := range groups {
		// As a path segment, such a name would lead to another route.
		if strings.Trim(group, ". ") == "" {
			return fmt.Errorf("%q cannot name a node group: use letters or digits", group)
		}
	}
	spelt, err := c.ensureGroups(ctx, groups)
	if err != nil {
		return err
	}
	for _, group := range spelt {
		if err := c.change(ctx, GroupsRoute+"/"+Route(url.PathEscape(group)), names); err != nil {
			return err
		}
	}
	return nil
}

// ensureGroups creates the missing groups, and returns each once in the head's
// spelling. It lists them afresh, since an administrator can delete a group.
func (c *Client) ensureGroups(ctx context.Context, groups []string) ([]string, error) {
	select {
	case c.groupsLock <- struct{}{}:
		defer func() { <-c.groupsLock }()
	case <-ctx.Done():
		return nil, fmt.Errorf("waiting to list node groups: %w", ctx.Err())
	}
	existing, err := c.listGroups(ctx)
	if err != nil {
		return nil, err
	}
	var spelt []string
	for _, group := range groups {
		if spelling(spelt, group) != "" {
			continue
		}
		name := spelling(existing, group)
		if name == "" {
			if name, err = c.createGroup(ctx, group); err != nil {
				return nil, err
			}
		}
		spelt = append(spelt, name)
	}
	return spelt, nil
}

// createGroup returns the head's spelling of the new group.
func (c *Client) createGroup(ctx context.Context, group string) (string, error) {
	err := c.heads.do(ctx, post(GroupsRoute, newGroup{Name: group, Description: "Created by hpcpool for borrowed nodes"}))
	if err == nil {
		return group, nil
	}
	// Somebody else may have been quicker, or only the reply was lost.
	if existing, listErr := c.listGroups(ctx); listErr == nil {
		if name := spelling(existing, group); name != "" {
			return name, nil
		}
	}
	return "", fmt.Errorf("cannot create node group %q: %w", group, err)
}

// spelling returns the one of groups that matches in any case, or "".
func spelling(groups []string, group string) string {
	for _, candidate := range groups {
		if strings.EqualFold(candidate, group) {
			return candidate
		}
	}
	return ""
}
