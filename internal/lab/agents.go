package lab

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
)

// Machines describes count alike hosts, named prefix01.lab.example and so on.
// They have os=windows_server and a cores attribute unless those are given; an
// attribute given with no value is left out. The head sees the sockets attribute too.
func Machines(prefix string, count, cores int, attributes ...Attribute) []Agent {
	var all []Attribute
	for _, usual := range []Attribute{{Name: "os", Value: "windows_server"}, {Name: "cores", Value: strconv.Itoa(cores)}} {
		if !hasAttribute(attributes, usual.Name) {
			all = append(all, usual)
		}
	}
	all = slices.DeleteFunc(append(all, attributes...), func(a Attribute) bool { return a.Value == "" })
	sockets := 0
	if i := slices.IndexFunc(all, func(a Attribute) bool { return a.Name == "sockets" }); i >= 0 {
		sockets, _ = strconv.Atoi(all[i].Value) // As for the controller, anything but a number means one.
	}
	digits := max(2, len(strconv.Itoa(count)))
	agents := make([]Agent, count)
	for i := range agents {
		agents[i] = Agent{Host: fmt.Sprintf("%s%0*d.lab.example", prefix, digits, i+1), Cores: cores, Sockets: sockets, Attributes: slices.Clone(all)}
	}
	return agents
}

func hasAttribute(attributes []Attribute, name string) bool {
	return slices.ContainsFunc(attributes, func(a Attribute) bool { return a.Name == name })
}

// AddAgent registers one more agent with the running master.
func (l *Lab) AddAgent(a Agent) (err error) {
	const memoryPerCoreMB = 2048
	a.Sockets, a.MemoryMB = cmp.Or(a.Sockets, 1), cmp.Or(a.MemoryMB, a.Cores*memoryPerCoreMB)
	if a.Host == "" || a.Sockets < 1 || a.Cores < a.Sockets || min(a.MemoryMB, a.GPUs, a.ReservedCores, a.ReservedMemoryMB) < 0 {
		return fmt.Errorf("agent %q needs a host name, at least one core for each socket, and no negative amount", a.Host)
	}
	l.world.Do(func() { err = l.master.AddAgent(a) })
	return err
}
