package permission

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// mostLinks ends a loop of links.
const mostLinks = 40

// stepsTo lists each folder and link by which path is reached, and path itself.
// Like sshd, it leaves out what lies above the home folder, for a path within that.
func stepsTo(path string) (steps []string) {
	full, err := filepath.Abs(path)
	if err != nil {
		return nil
	}
	home, _ := os.UserHomeDir()
	pending := []string{full}
	for i := 0; i < len(pending) && i <= mostLinks; i++ {
		for _, step := range lineage(pending[i], home) {
			if slices.Contains(steps, step) {
				continue
			}
			steps = append(steps, step)
			if target, isLink := linkTarget(step); isLink {
				pending = append(pending, target)
			}
		}
	}
	return steps
}

// lineage lists path and the folders above it, from the top or from home down.
func lineage(path, home string) []string {
	parent := filepath.Dir(path)
	if parent == path || path == home {
		return []string{path}
	}
	return append(lineage(parent, home), path)
}

func linkTarget(path string) (target string, isLink bool) {
	target, err := os.Readlink(path)
	if err != nil || filepath.IsAbs(target) {
		return filepath.Clean(target), err == nil
	}
	folder, err := filepath.EvalSymlinks(filepath.Dir(path))
	return filepath.Join(folder, target), err == nil
}

// isContainerVolume knows a Kubernetes Secret or ConfigMap by the kubelet's
// "..DATE" folder on a read-only mount. Only its pod sees it, whatever the modes say.
func isContainerVolume(path string) bool {
	resolved, err := filepath.EvalSymlinks(path)
	if err == nil {
		resolved, err = filepath.Abs(resolved)
	}
	return err == nil && strings.Contains(resolved, "/..") && isReadOnlyMount(resolved)
}
