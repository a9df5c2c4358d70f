package testkube

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// Image is made of this machine's files, since there is no registry to pull from.
type Image struct {
	Name string
	// Files are absolute paths of files and folders, copied with their libraries. Those of [BaseImage] are added.
	Files []string
	// Placed maps a path in the image to the file that is copied there, with its libraries.
	Placed map[string]string
	// Entrypoint, Command and User are a Dockerfile's ENTRYPOINT, CMD and USER.
	Entrypoint, Command []string
	User                string
}

// gather copies the arguments and their libraries into the current folder, with /usr merged.
const gather = `set -o pipefail; umask 022; chmod 755 .
mkdir -p tmp usr/{bin,sbin,lib,lib64}; chmod 1777 tmp; ln -s usr/{bin,sbin,lib,lib64} .
set -- "$@" $(type -P bash sh sleep cat hostname ls id nproc)
{ printf '%s\n' "$@"
  { find -L "$@" -type f; find . -type f; } | xargs -d '\n' ldd 2>/dev/null | grep -oP '\s\K/\S+' || :; } |
	sed -E 's,^/(s?bin|lib|lib64)/,/usr&,' | sort -u | xargs -d '\n' cp -RLn --parents -t .`

// BuildImage builds an image and loads it on every real node.
func (c *Cluster) BuildImage(tb testing.TB, image Image) {
	tb.Helper()
	root := filepath.Join(Dir, "tmp", fmt.Sprintf("image-%x", sha256.Sum256([]byte(image.Name))))
	must(tb, os.Mkdir(root, 0o755))
	defer os.RemoveAll(root)
	for to, from := range image.Placed {
		output(tb, command("bash", "-ec", `umask 022; mkdir -p "${1%/*}"; cp -L --preserve=mode "$0" "$1"`, from, filepath.Join(root, to)))
	}
	copying := command("bash", append([]string{"-ec", gather, "gather"}, image.Files...)...)
	copying.Dir = root
	output(tb, copying)
	layer, err := command("tar", "-c", "-C", root, ".").Output()
	must(tb, err)
	c.LoadImage(tb, image.archive(tb, layer))
}

// LoadImage loads what `docker save` writes, or an OCI archive, on every real node.
func (c *Cluster) LoadImage(tb testing.TB, archive []byte) {
	tb.Helper()
	for _, name := range c.Nodes {
		load := c.On(name, "ctr", "--namespace", "k8s.io", "images", "import", "-")
		load.Stdin = bytes.NewReader(archive)
		output(tb, load)
	}
}

func (i Image) archive(tb testing.TB, layer []byte) []byte {
	tb.Helper()
	type object = map[string]any
	config, err := json.Marshal(object{
		"architecture": runtime.GOARCH, "os": "linux",
		"config": object{"Env": []string{"PATH=/usr/local/bin:/usr/bin:/usr/sbin"}, "Entrypoint": i.Entrypoint, "Cmd": i.Command, "User": i.User},
		"rootfs": object{"type": "layers", "diff_ids": []string{fmt.Sprintf("sha256:%x", sha256.Sum256(layer))}},
	})
	must(tb, err)
	manifest := fmt.Appendf(nil, `[{"Config": "config.json", "RepoTags": [%q], "Layers": ["layer.tar"]}]`, i.Name)
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for name, content := range map[string][]byte{"manifest.json": manifest, "config.json": config, "layer.tar": layer} {
		must(tb, writer.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(content))}))
		_, err := writer.Write(content)
		must(tb, err)
	}
	must(tb, writer.Close())
	return archive.Bytes()
}
