//go:build unix

package permission

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

func TestWhoMayOwnReadAndChange(t *testing.T) {
	const root, service, mallory, staff, fsGroup = 0, 900, 1001, 50, 2000
	site := accounts{
		self: service, users: []int{root}, groups: []int{staff, fsGroup},
		passwd: [][]string{{"root", "x", "0", "0"}, {"hpcpool", "x", "900", "900"}, {"mallory", "x", "1001", "1001"}},
		group:  [][]string{{"root", "x", "0", ""}, {"hpcpool", "x", "900", ""}, {"staff", "x", "50", "hpcpool,mallory"}},
	}.with(service)
	file := func(owner, group int, mode fs.FileMode, acl ...grant) entry {
		return entry{"/f", mode, owner, append([]grant{{everyone, 0, mode & 7}, {owningGroup, group, mode >> 3 & 7}}, acl...)}
	}
	for name, test := range map[string]struct {
		entry entry
		level Level
		mend  string
	}{
		"the service's key":            {file(service, service, 0o600), Secret, ""},
		"the package's key":            {file(root, service, 0o640), Secret, ""},
		"a key for a pod's group":      {file(root, fsGroup, 0o440), Secret, ""},
		"a systemd credential":         {file(root, root, 0o400, grant{namedUser, service, mayRead}), Secret, ""},
		"a config for all to read":     {file(root, root, 0o644), Protected, ""},
		"a config made with umask 002": {file(service, service, 0o664), Protected, ""},
		"/tmp on the way":              {file(root, root, fs.ModeSticky|0o777), above, ""},

		"a key for all":            {file(service, service, 0o644), Secret, "chmod 600 /f"},
		"a key for its own group":  {file(service, service, 0o640), Secret, "chmod 600 /f"},
		"the package's, for all":   {file(root, service, 0o644), Secret, "chmod 640 /f"},
		"root's key, for all":      {file(root, root, 0o644), Secret, "chmod 600 /f; chown hpcpool /f"},
		"a key for a shared group": {file(root, staff, 0o640), Secret, "chmod 600 /f; chown hpcpool /f"},
		"a key shared by ACL":      {file(service, service, 0o600, grant{namedUser, mallory, mayRead}), Secret, "chmod 600 /f"},
		"a key that all can write": {file(service, service, 0o602), Secret, "chmod go-w /f"},
		"another's key":            {file(mallory, mallory, 0o600), Secret, "chown hpcpool /f"},
		"another's link":           {file(mallory, mallory, fs.ModeSymlink|0o777), above, "chown -h hpcpool /f"},
		"a config for all":         {file(root, root, 0o666), Protected, "chmod go-w /f"},
		"a shared group's folder":  {file(root, staff, 0o775), above, "chmod go-w /f"},
		"an unknown group's":       {file(root, fsGroup, 0o775), above, "chmod go-w /f"},
	} {
		mend := ""
		if err := refusal(site.judgeEntry(test.entry, test.level), nil); err != nil {
			_, mend, _ = strings.Cut(err.Error(), "run: ")
		}
		if mend != test.mend {
			t.Errorf("%s: the mend is %q, want %q", name, mend, test.mend)
		}
	}
}

func shell(t *testing.T, script string) {
	t.Helper()
	if output, err := exec.CommandContext(t.Context(), "sh", "-ec", "umask 077; "+script).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", script, err, output)
	}
}

func TestEachRefusalEndsWithCommandsThatMendIt(t *testing.T) {
	secret := func(path string) func() error { return func() error { return Check(path, Secret) } }
	state := func() error { return CheckFolder("state") }
	for script, check := range map[string]func() error{
		`touch "it's a key"; chmod 644 it*`:                                      secret("it's a key"),
		"mkdir -p a/b; touch a/b/key; chmod 777 a a/b a/b/key":                   secret("a/b/key"),
		"mkdir -m 777 a; touch a/key; ln -s a/key key":                           secret("key"),
		"mkdir -m 777 a; touch key; ln -s ../key a/key":                          secret("a/key"),
		"mkdir -m 777 a; mkdir a/b; touch a/b/key; ln -s a/b c; ln -s c/key key": secret("key"),
		"mkdir -m 777 state":                                                     state,
		"mkdir state; touch state/state.db; chmod 666 state/*":                   state,
		"chmod 777 .": state,
	} {
		t.Chdir(t.TempDir())
		shell(t, script)
		err := check()
		if !IsRefusal(err) {
			t.Errorf("%s gives %v", script, err)
			continue
		}
		_, commands, _ := strings.Cut(err.Error(), "run: ")
		shell(t, commands)
		if err := check(); err != nil {
			t.Errorf("%s, and then %s, gives %v", script, commands, err)
		}
	}
}

func TestWhatIsNoBreach(t *testing.T) {
	t.Chdir(t.TempDir())
	shell(t, "mkdir -m 1777 v; mkdir -m 755 v/..1; touch v/..1/key; ln -s ..1 v/..data; ln -s ..data/key v/key; ln -s loop loop")
	pipe, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer pipe.Close()
	defer writer.Close()
	for _, path := range []string{"v/key", os.DevNull, filepath.Join("/dev/fd", strconv.Itoa(int(pipe.Fd())))} {
		if err := Check(path, Secret); err != nil {
			t.Errorf("%s gives %v", path, err)
		}
	}
	if err := Check("missing", Secret); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gives %v", err)
	}
	if err := Check("loop", Secret); err == nil || IsRefusal(err) {
		t.Errorf("a loop gives %v", err)
	}
	if err := CheckFolder("v"); !IsRefusal(err) || strings.Contains(err.Error(), "chmod") {
		t.Errorf("a folder like /tmp, whose mode must stay, gives %v", err)
	}
}
