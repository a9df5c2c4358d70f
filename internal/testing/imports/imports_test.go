// Package imports holds the tree to its architecture.
package imports

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const (
	module = "github.com/hpcpool/hpcpool/"
	root   = "../../.."
	// core is the decision code and the types that it speaks in.
	core = "grow heartbeat hpcclient "
	// shared may be imported from anywhere.
	shared = "text security "
)

// arrows says what each part may import, beside itself and what is shared. A part is a folder,
// named without "internal/", and those below it that have no row. Test files are exempt.
var arrows = map[string]string{
	"cmd": "cli",
	"cli": core + "framework scripts daemon controller web replay lab lender config store eventlog diagnosis",

	"daemon":     core + "controller web headtype lender config store eventlog",
	"web":        core + "controller lender config eventlog",
	"controller": core + "lender config store eventlog diagnosis",
	"headtype":   core + "hpcclient/command hpcclient/hpcpack hpcclient/slurm config diagnosis",
	"lender":     core + "framework config diagnosis",
	"config":     core + "framework lender store diagnosis zkaddr",
	"store":      core + "zkaddr",
	"eventlog":   core,
	"replay":     core,

	// These know nothing of the program around them, and the core knows no lender and no kind of head.
	"grow":              "heartbeat hpcclient",
	"heartbeat":         "hpcclient",
	"hpcclient":         "",
	"hpcclient/command": "hpcclient",
	"hpcclient/hpcpack": "hpcclient",
	"hpcclient/slurm":   "hpcclient",
	"framework":         "zkaddr",

	// The lab shares no code with the clients that it judges, or it would share their mistakes.
	"lab": "scripts",

	"diagnosis": "",
	"scripts":   "",
	"security":  "",
	"text":      "",
	"zkaddr":    "",

	// No arrow leads to these, so none of their code is in the program.
	"testing": core + "framework lender",
	"e2e":     "testing",
}

// partOf returns "" for a folder that no row covers.
func partOf(folder string) string {
	for name := strings.TrimPrefix(folder, "internal/"); name != "."; name = path.Dir(name) {
		if _, ok := arrows[name]; ok {
			return name
		}
	}
	return ""
}

// TestImportsFollowTheArrows reads the source, so it also sees the files of other platforms.
func TestImportsFollowTheArrows(t *testing.T) {
	tree, unseen := os.DirFS(root), map[string]bool{}
	for part := range arrows {
		unseen[part] = true
	}
	err := fs.WalkDir(tree, ".", func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && file != "." && (entry.Name() == "testdata" || strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case path.Ext(file) != ".go":
			return nil
		}
		part := partOf(path.Dir(file))
		if delete(unseen, part); !strings.HasSuffix(file, "_test.go") {
			checkFile(t, file, part)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	for part := range unseen {
		t.Errorf("the row %q covers no Go file", part)
	}
}

func checkFile(t *testing.T, file, part string) {
	t.Helper()
	if part == "" {
		t.Errorf("%s is in no part: give its folder a row in the table of arrows", file)
		return
	}
	source, err := parser.ParseFile(token.NewFileSet(), path.Join(root, file), nil, parser.ImportsOnly)
	if err != nil {
		t.Fatal(err)
	}
	allowed := strings.Fields(part + " " + shared + arrows[part])
	for _, spec := range source.Imports {
		// The parser has checked the quoting.
		imported, _ := strconv.Unquote(spec.Path.Value)
		if folder, ours := strings.CutPrefix(imported, module); ours && !slices.Contains(allowed, partOf(folder)) {
			t.Errorf("%s imports %s, but no arrow leads there from %q", file, folder, part)
		}
	}
}
