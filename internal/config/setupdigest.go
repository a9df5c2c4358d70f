package config

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/hpcpool/hpcpool/framework"
)

// setupDigest is saved with each node, so what goes into it must not change between releases.
// A part that is empty adds nothing, which leaves room for new ones. Secrets go in as they are
// shown, hidden, since a digest would let anyone test guesses at them.
func (p *Pool) setupDigest() string {
	hash := sha256.New()
	add := func(part string, texts ...string) {
		if strings.Join(texts, "") == "" {
			return
		}
		for _, text := range texts {
			fmt.Fprintf(hash, "%s %d %s\n", part, len(text), text)
		}
	}
	command := p.Command
	add("argument", HideInArguments(command.Args)...)
	// The order of variables matters only between those of one name.
	for _, v := range slices.SortedStableFunc(slices.Values(command.Env), func(a, b framework.EnvVar) int { return strings.Compare(a.Name, b.Name) }) {
		add("env", v.Name, HideInVariable(v.Name, v.Value))
	}
	for _, file := range command.URIs {
		add("uri", hideInURL(file.Value), file.SHA256)
	}
	for _, v := range command.Volumes {
		add("volume", showVolume(v))
	}
	add("user", command.User)
	add("image", command.Image)
	add("template", p.Template)
	add("group", strings.ToLower(p.NodeGroup))
	add("feature", slices.Sorted(slices.Values(p.Features))...)
	if p.leaveCPU {
		add("leave-cpu", "true")
	}
	add("lender", p.LenderSetup...)
	return hex.EncodeToString(hash.Sum(nil)[:4])
}
