package slurm

import (
	"context"
	"net/http"
	"regexp"
	"strconv"
	"strings"
)

// Layout is what Slurm has before anything is borrowed, by which it accepts or rejects a job.
type Layout struct {
	// NodeSets has, by partition, the node sets that it takes its nodes from.
	NodeSets map[string][]string
	// Nodes has the State=FUTURE placeholders too, but no node with [Config.OwnerFeature] that is dynamic.
	Nodes []OtherNode
}

// OtherNode is a node that was not borrowed.
type OtherNode struct {
	Name                 string
	Partitions, Features []string
	CPUs, MemoryMB, GPUs int
}

type layoutNode struct {
	Name       string `json:"name"`
	State      words  `json:"state"`
	Features   words  `json:"features"`
	Partitions words  `json:"partitions"`
	CPUs       number `json:"cpus"`
	Memory     number `json:"real_memory"`
	Resources  string `json:"gres"`
}

type layoutPartition struct {
	Name     string `json:"name"`
	NodeSets words  `json:"node_sets"`
}

// Layout reads it for a diagnosis, and changes nothing. It runs scontrol if the API hides placeholders.
func (c *Client) Layout(ctx context.Context) (Layout, error) {
	used, err := c.findAPI(ctx)
	if err != nil {
		return Layout{}, err
	}
	read := c.layoutByScontrol
	if used.version.showsPlaceholders() {
		read = c.layoutByREST
	}
	nodes, partitions, err := read(ctx)
	if err != nil {
		return Layout{}, err
	}
	layout := Layout{NodeSets: map[string][]string{}}
	for _, p := range partitions {
		layout.NodeSets[p.Name] = p.NodeSets
	}
	for _, n := range nodes {
		if !c.owns(nodeRecord{State: n.State, Features: n.Features}) {
			layout.Nodes = append(layout.Nodes, OtherNode{n.Name, n.Partitions, n.Features, n.CPUs.count(), n.Memory.count(), n.gpus()})
		}
	}
	return layout, nil
}

func (c *Client) layoutByREST(ctx context.Context) (nodes []layoutNode, partitions []layoutPartition, err error) {
	if _, err = c.do(ctx, call{method: http.MethodGet, route: "nodes?flags=FUTURE", field: "nodes", read: into(&nodes)}); err == nil {
		_, err = c.do(ctx, call{method: http.MethodGet, route: "partitions", field: "partitions", read: into(&partitions)})
	}
	return nodes, partitions, err
}

func (c *Client) layoutByScontrol(ctx context.Context) (nodes []layoutNode, partitions []layoutPartition, err error) {
	lines, err := c.show(ctx, "nodes", "NodeName")
	if err != nil {
		return nil, nil, err
	}
	for _, line := range lines {
		nodes = append(nodes, layoutNode{
			line.text("NodeName"), strings.Split(line.text("State"), "+"), line.list("AvailableFeatures"), line.list("Partitions"),
			line.amount("CPUTot"), line.amount("RealMemory"), line.text("Gres"),
		})
	}
	lines, err = c.show(ctx, "partitions", "PartitionName")
	for _, line := range lines {
		partitions = append(partitions, layoutPartition{line.text("PartitionName"), line.list("NodeSets")})
	}
	return nodes, partitions, err
}

// gpuCount is one item of a list like gpu:a100:2(S:0),gpu:1.
var gpuCount = regexp.MustCompile(`(?:^|,)gpu:(?:[^:,(]+:)?(\d{1,9})`)

func (n layoutNode) gpus() (total int) {
	for _, item := range gpuCount.FindAllStringSubmatch(n.Resources, -1) {
		count, _ := strconv.Atoi(item[1]) // It has nine digits at most.
		total = sum(total, count)
	}
	return total
}
