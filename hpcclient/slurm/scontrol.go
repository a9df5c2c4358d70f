package slurm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
)

// batchSize keeps one argument far below any system's limit.
const batchSize = 200

// applyByScontrol is given names that are known to be plain.
func (c *Client) applyByScontrol(ctx context.Context, k change, names []string) error {
	var first error
	for batch := range slices.Chunk(names, batchSize) {
		nodes := "nodename=" + strings.Join(batch, ",")
		args := []string{"delete", nodes}
		switch {
		case k.state != "":
			args = []string{"update", nodes, "state=" + k.state}
		case k != deletion:
			args = []string{"update", nodes, "AvailableFeatures=" + k.features, "ActiveFeatures=" + k.activeFeatures}
		}
		if k.reason != "" {
			args = append(args, "reason="+k.reason)
		}
		_, err := c.scontrol(ctx, args...)
		first = cmp.Or(first, err)
		if _, refused := errors.AsType[*exec.ExitError](err); err != nil && !refused {
			break
		}
	}
	return first
}

// scontrol runs with the token in its environment, which other users cannot read.
func (c *Client) scontrol(ctx context.Context, args ...string) (output string, err error) {
	t, err := c.token()
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(ctx, c.config.Scontrol, args...)
	command.Env = append(os.Environ(), "SLURM_JWT="+t.secret)
	command.Stdout, command.Stderr = &stdout, &stderr
	command.WaitDelay = time.Second

	err = command.Run()
	_, refused := errors.AsType[*exec.ExitError](err)
	switch said := cmp.Or(stderr.String(), stdout.String()); {
	case err == nil:
		return stdout.String(), nil
	case ctx.Err() != nil:
		return "", fmt.Errorf("scontrol %s gave no answer in time (%w): check that this machine reaches slurmctld", args[0], ctx.Err())
	case !refused:
		return "", fmt.Errorf("cannot run scontrol (%w): install Slurm's client programs and slurm.conf on this machine, or give scontrol's path", err)
	case strings.Contains(said, "Invalid user id"):
		return "", fmt.Errorf("scontrol %s: %w: %s may not change nodes: use a token of root, SlurmUser or an administrator", args[0], err, quote(t.user))
	default:
		return "", c.blameExpiry(t, fmt.Errorf("scontrol %s: %w: %s", args[0], err, quote(said)))
	}
}

// shownLine is one record of `scontrol show --oneliner`.
type shownLine string

// show returns the records of a kind, which begin with the key.
func (c *Client) show(ctx context.Context, kind, key string) (records []shownLine, err error) {
	output, err := c.scontrol(ctx, "--all", "--future", "--oneliner", "show", kind)
	for line := range strings.Lines(output) {
		if strings.HasPrefix(line, key+"=") {
			records = append(records, shownLine(line))
		}
	}
	return records, err
}

// text returns the first value of that key, since free text comes last.
func (l shownLine) text(key string) string {
	for field := range strings.FieldsSeq(string(l)) {
		if value, found := strings.CutPrefix(field, key+"="); found {
			return strings.TrimPrefix(value, "(null)")
		}
	}
	return ""
}

func (l shownLine) list(key string) []string { return commaList(l.text(key)) }

func (l shownLine) amount(key string) number {
	n, _ := strconv.ParseUint(l.text(key), 10, 32) // Anything else is no amount.
	return number(n)
}
