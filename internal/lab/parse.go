package lab

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/hpcpool/hpcpool/internal/text/units"
)

// MostMachines keeps a slip of the finger from exhausting memory.
const MostMachines = 100_000

var prefixPattern = regexp.MustCompile(`^[a-z][a-z0-9-]*$`)

// ParseMachines reads a kind of machine, such as "gpu count=2 cores=32 memory=256G gpus=4 rack:a".
// The cores and attributes that are passed hold unless the text has its own.
func ParseMachines(text string, cores int, attributes []Attribute) ([]Agent, error) {
	words := strings.Fields(text)
	if len(words) == 0 || !prefixPattern.MatchString(words[0]) {
		return nil, fmt.Errorf(`%q does not start with a name in lower case, as "gpu count=2 gpus=4" does`, text)
	}
	count, gpus, memoryMB := 1, 0, 0
	numbers := map[string]*int{"count": &count, "cores": &cores, "gpus": &gpus}
	var own []Attribute
	for _, word := range words[1:] {
		key, value, _ := strings.Cut(word, "=")
		switch name, attribute, isAttribute := strings.Cut(word, ":"); {
		case numbers[key] != nil:
			number, err := strconv.Atoi(value)
			if err != nil || number < 0 || number > MostMachines {
				return nil, fmt.Errorf("%q needs a whole number from 0 to %d", word, MostMachines)
			}
			*numbers[key] = number
		case key == "memory":
			bytes, err := units.ParseSize(value)
			if memoryMB = int(bytes >> 20); err != nil || memoryMB < 1 {
				return nil, fmt.Errorf("%q needs a size such as 256G", word)
			}
		case isAttribute && name != "":
			own = append(own, Attribute{Name: name, Value: attribute})
		default:
			return nil, fmt.Errorf("%q is not count=, cores=, memory=, gpus= or an attribute's NAME:VALUE", word)
		}
	}
	if cores < 1 {
		return nil, fmt.Errorf("%q needs at least one core", text)
	}
	for _, shared := range attributes {
		if !hasAttribute(own, shared.Name) {
			own = append(own, shared)
		}
	}
	agents := Machines(words[0], count, cores, own...)
	for i := range agents {
		agents[i].MemoryMB, agents[i].GPUs = memoryMB, gpus
	}
	return agents, nil
}
