package kube

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/hpcpool/hpcpool/internal/config"
)

// templateLines gives a template's content for the pool's setup digest: a line for each value,
// with secrets hidden. How the file is laid out makes no difference.
func templateLines(template *corev1.Pod) []string {
	pod := template.DeepCopy()
	// Like --kill-grace and --tolerate, these set up nothing.
	pod.Spec.TerminationGracePeriodSeconds, pod.Spec.Tolerations = nil, nil
	for name, value := range pod.Annotations {
		pod.Annotations[name] = config.HideInVariable(name, value)
	}
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			c := &containers[i]
			words := config.HideInArguments(slices.Concat(c.Command, c.Args))
			c.Command, c.Args = words[:len(c.Command)], words[len(c.Command):]
			for j, v := range c.Env {
				c.Env[j].Value = config.HideInVariable(v.Name, v.Value)
			}
		}
	}
	encoded, _ := json.Marshal(pod) // It was read from JSON.
	return leaves("", encoded)
}

// leaves gives nothing for a null or an empty object, which releases of the library write or leave out as they please.
func leaves(path string, value json.RawMessage) (lines []string) {
	var fields map[string]json.RawMessage
	var items []json.RawMessage
	switch {
	case json.Unmarshal(value, &fields) == nil:
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			lines = append(lines, leaves(path+"/"+name, fields[name])...)
		}
	case json.Unmarshal(value, &items) == nil:
		for i, item := range items {
			lines = append(lines, leaves(path+"/"+strconv.Itoa(i), item)...)
		}
	default:
		lines = []string{path + "=" + string(value)}
	}
	return lines
}
