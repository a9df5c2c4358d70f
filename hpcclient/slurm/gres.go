package slurm

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
)

// genericResource is one item of a list like cpu=2,gres/gpu:a100=1. Releases
// differ in the separators, and a count of 1 may be left out.
type genericResource struct {
	name, model string
	count       int
}

// genericForm takes a lone number for the count. One that a count follows is a model, as in gpu:3090:1.
var genericForm = regexp.MustCompile(`^gres[:/]([^:=]+)(?::(.+?))??(?:[:=](\d+)[kKmMgGtTpP]?)?$`)

func genericResources(list string) []genericResource {
	var resources []genericResource
	for item := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || r == ';' }) {
		if parts := genericForm.FindStringSubmatch(item); parts != nil {
			// On overflow this gives the largest number.
			count, _ := strconv.ParseInt(cmp.Or(parts[3], "1"), 10, 32)
			resources = append(resources, genericResource{name: parts[1], model: parts[2], count: int(count)})
		}
	}
	return resources
}

// gpus returns the figure that a list gives for GPUs of any model.
func gpus(list string) int {
	total := 0
	for _, resource := range genericResources(list) {
		if resource.name == "gpu" {
			total = sum(total, resource.count)
		}
	}
	return total
}

// nodeResource is one item of a node's list, like gpu:a100:4(S:0-1).
var nodeResource = regexp.MustCompile(`(?:^|,)gpu:(?:[^:,(]+:)?(\d{1,9})\b`)

func nodeGPUs(list string) (total int) {
	for _, parts := range nodeResource.FindAllStringSubmatch(list, -1) {
		// It has nine digits at most.
		count, _ := strconv.Atoi(parts[1])
		total = sum(total, count)
	}
	return total
}
