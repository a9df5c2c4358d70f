package mesos

import (
	"math"
	"strconv"
	"strings"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/grow"
)

const (
	// cpuSlack is what a task had to leave free on Windows agents before Mesos 1.5.1.
	cpuSlack = 0.1
	// cpuDust is below the three decimals that Mesos keeps.
	cpuDust = 0.0005
	// largestAmount keeps a mistyped attribute from passing for a size.
	largestAmount = 1 << 20
)

// Sum adds up the offers in which one machine has arrived. The first gives its id.
func Sum(parts []framework.Offer) framework.Offer {
	sum := parts[0]
	for _, part := range parts[1:] {
		sum.Resources.CPUs += part.Resources.CPUs
		sum.Resources.MemoryMB += part.Resources.MemoryMB
		sum.Resources.GPUs += part.Resources.GPUs
	}
	return sum
}

// Describe puts an offer in the core's terms. An offer shows only what is free, so whether
// it is the whole machine goes by its cores attribute, or else by the agent's total if that is not 0.
func Describe(offer framework.Offer, totalCPUs float64) grow.Offer {
	total, slack := amount(offer, "cores"), cpuSlack
	if total == 0 {
		total, slack = min(totalCPUs, largestAmount), 0
	}
	described := grow.Offer{
		ID: offer.ID, MachineID: offer.AgentID, Host: offer.Host, Role: offer.Role,
		Cores: max(1, int(math.Round(total))), Sockets: max(1, int(amount(offer, "sockets"))),
		MemoryMB: int(min(offer.Resources.MemoryMB, grow.Unlimited)), GPUs: int(min(offer.Resources.GPUs, largestAmount)),
		Attributes: make([]grow.Attribute, len(offer.Attributes)), Maintenance: (*grow.Window)(offer.Maintenance),
	}
	for i, attribute := range offer.Attributes {
		described.Attributes[i] = grow.Attribute(attribute)
	}
	switch cpus := offer.Resources.CPUs; {
	case total == 0:
		described.Unfit = grow.ReasonSizeUnknown
	case cpus < total-slack-cpuDust || cpus <= cpuSlack+cpuDust:
		described.Unfit = grow.ReasonNotWhole
	}
	return described
}

// amount returns the first positive number under an attribute's name, or 0.
func amount(offer framework.Offer, name string) float64 {
	for _, attribute := range offer.Attributes {
		if !strings.EqualFold(attribute.Name, name) {
			continue
		}
		if number, _ := strconv.ParseFloat(attribute.Value, 64); number > 0 && number < largestAmount {
			return number
		}
	}
	return 0
}
