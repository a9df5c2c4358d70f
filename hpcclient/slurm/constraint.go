package slurm

import (
	"regexp"
	"slices"
	"strings"
)

var constraintToken = regexp.MustCompile(`[&,|()\[\]]|[^&,|()\[\]]+`)

// satisfies reports whether nodes with the features can meet an sbatch
// --constraint, such as a&(b|c) or [rack1*2&rack2*4]. As in Slurm, operators
// apply from left to right.
func satisfies(features []string, constraint string) bool {
	type level struct{ met, either bool }
	levels := []level{{met: true}}
	combine := func(met bool) {
		if top := &levels[len(levels)-1]; top.either {
			top.met = top.met || met
		} else {
			top.met = top.met && met
		}
	}
	for _, token := range constraintToken.FindAllString(constraint, -1) {
		switch top := len(levels) - 1; token {
		case "&", ",", "|":
			levels[top].either = token == "|"
		case "(", "[":
			levels = append(levels, level{met: true})
		case ")", "]":
			if top == 0 {
				return false
			}
			met := levels[top].met
			levels = levels[:top]
			combine(met)
		default:
			// What follows a star is a count of nodes.
			if name, _, _ := strings.Cut(token, "*"); name != "" {
				combine(slices.Contains(features, name))
			}
		}
	}
	return len(levels) == 1 && levels[0].met
}
