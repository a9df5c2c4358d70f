package config

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/hpcpool/hpcpool/internal/security/permission"
	"github.com/hpcpool/hpcpool/internal/text/plain"
	"github.com/hpcpool/hpcpool/internal/text/textfile"
)

const (
	maxFileSize = 256 << 10
	// maxSections is the most pools in a file, and the most windows in a pool.
	maxSections = 100
)

// level is a kind of mapping in the file.
type level struct {
	// where completes "it belongs ...".
	where string
	table []Row
}

func topLevel() level {
	return level{"at the top level", append(allSettings(), Row{Name: "pools", fileOnly: true})}
}
func poolLevel() level   { return level{"in a pool", newPool().table()} }
func windowLevel() level { return level{"in a window of schedules", new(window).table()} }

// file is a YAML file that is being turned into a layer.
type file struct {
	*findings
	path  string
	lines [][]rune
}

// readFile returns false if so much is wrong that nothing can be said of the settings.
func (f *findings) readFile(path string, namedBy origin) (layer, bool) {
	text, err := textfile.Read(path, maxFileSize)
	if err != nil {
		f.failToRead(namedBy, err)
		return nil, false
	}
	if err := permission.Check(path, levelOf(text)); err != nil {
		// The rest is still checked, so that one run shows all that is to mend.
		f.failToRead(namedBy, err)
	}
	return f.parseFile(path, string(text))
}

func (f *findings) parseFile(path, text string) (layer, bool) {
	yamlFile := file{findings: f, path: path}
	text = withPlainIndents(text)
	for line := range strings.SplitSeq(text, "\n") {
		yamlFile.lines = append(yamlFile.lines, []rune(line))
	}
	root := yamlFile.document(text)
	if root == nil || !yamlFile.expandsWithinLimit(root) {
		return nil, false
	}
	if root.Kind != yaml.MappingNode {
		f.fail(yamlFile.at(root.Line, ""), `the file does not hold settings: write them as "key: value", with a space after the colon`)
		return nil, false
	}
	return yamlFile.mapping(root, topLevel()), true
}

func (f file) at(line int, key string) origin {
	return origin{rank: byFile, file: f.path, line: line, name: key}
}

func followAlias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func (f file) mapping(node *yaml.Node, here level) layer {
	values := layer{}
	var inherited []layer
	misspelt := layer{}
	firstAt := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		keyNode, value := followAlias(pair[0]), followAlias(pair[1])
		key := plain.Visible(keyNode.Value)
		if end := strings.IndexAny(key, ":="); end >= 0 {
			key = key[:end+1] // What follows is a value, and may be secret.
		}
		from := f.at(pair[0].Line, shortened(key))
		if first, repeated := firstAt[key]; repeated {
			f.fail(from, "the key is already set at line %d: keep one of them", first)
			continue
		}
		firstAt[key] = from.line

		i := slices.IndexFunc(here.table, func(s Row) bool { return s.hasKey() && keyOf(s.Name) == key })
		switch {
		case keyNode.Tag == "!!merge":
			inherited = append(inherited, f.merged(value, from, here)...)
		case i >= 0:
			values[here.table[i].Name] = f.entry(here.table[i], value, from)
		default:
			advice, meant := adviseOnKey(key, here)
			f.fail(from, "%s", advice)
			// What was meant is not to be reported as missing too.
			misspelt[meant] = entry{from: from, spoilt: true}
		}
	}
	for _, other := range append(inherited, misspelt) {
		for name, e := range other {
			if _, set := values[name]; !set {
				values[name] = e
			}
		}
	}
	return values
}

// merged reads the value of a << key: a mapping, or several of which the first wins.
func (f file) merged(node *yaml.Node, from origin, here level) []layer {
	sources := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode {
		sources = node.Content
	}
	var layers []layer
	for _, source := range sources {
		if source = followAlias(source); source.Kind != yaml.MappingNode {
			f.fail(from, "only settings can be merged: name an anchor that marks some, as in <<: *base")
			continue
		}
		layers = append(layers, f.mapping(source, here))
	}
	return layers
}

func (f file) entry(s Row, node *yaml.Node, from origin) entry {
	switch {
	case node.Tag == "!!null":
		f.fail(from, "it has no value: give one, or remove the key")
	case s.Name == "pools":
		return f.sections(node, from, poolLevel())
	case s.Name == "schedules":
		return f.sections(node, from, windowLevel())
	case node.Kind == yaml.ScalarNode && s.Name == "command":
		f.fail(from, "no shell will split it into arguments: write a list such as [bash, /opt/join.sh]")
	case node.Kind == yaml.ScalarNode:
		return f.items(s, []*yaml.Node{node}, from, false)
	case !s.Target.isList():
		f.fail(from, "it takes a single value: write that on the key's line, in quotes if it starts with [ or {")
	case node.Kind == yaml.SequenceNode:
		return f.items(s, node.Content, from, true)
	default:
		f.fail(from, `it takes a list: write each item on a line of its own, as "- %s"`, s.Target.label)
	}
	return entry{from: from, spoilt: true}
}

func (f file) items(s Row, nodes []*yaml.Node, from origin, ownLines bool) entry {
	e := entry{from: from}
	for _, node := range nodes {
		at := from
		if ownLines {
			at.line = node.Line
		}
		node = followAlias(node)
		if fault := f.scalarFault(node, s); fault != "" {
			f.fail(at, "%s", fault)
			e.spoilt = true
			continue
		}
		// The text as written: YAML's own types would make 007 a seven.
		e.items = append(e.items, item{node.Value, at})
	}
	return e
}

func (f file) sections(node *yaml.Node, from origin, here level) entry {
	const form = `start each with "- name: ...", and indent its other keys to match`
	e := entry{from: from, spoilt: true}
	switch {
	case node.Kind != yaml.SequenceNode:
		f.fail(from, "it takes a list: "+form)
	case len(node.Content) > maxSections:
		f.fail(from, "the list has more than the limit of %d items: shorten it", maxSections)
	case len(node.Content) == 0 && from.name == "pools":
		f.fail(from, "the list is empty: add a pool, with max_nodes: 0 if it is to borrow nothing")
	default:
		e.spoilt = false
		for _, child := range node.Content {
			if at := f.at(child.Line, ""); followAlias(child).Kind == yaml.MappingNode {
				e.sections = append(e.sections, section{at, f.mapping(followAlias(child), here)})
			} else {
				f.fail(f.at(child.Line, from.name), "the item holds no settings: "+form)
				e.spoilt = true
			}
		}
	}
	return e
}
