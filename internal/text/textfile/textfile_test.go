package textfile

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got error %v, want one with %q", err, part)
	}
}

func TestEverySavedFormReadsAlike(t *testing.T) {
	for name, form := range map[string]encoding.Encoding{
		"UTF-8":         unicode.UTF8,
		"UTF-8, BOM":    unicode.UTF8BOM,
		"UTF-16LE, BOM": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE, BOM": unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		for _, want := range []string{"", "x", "pool: Zürich 一 🙂\n\n  max: 3\n", "пароль\n"} {
			for _, lineEnd := range []string{"\n", "\r\n", "\r"} {
				for _, end := range []string{"", ctrlZ, ctrlZ + lineEnd} {
					saved, err := form.NewEncoder().String(strings.ReplaceAll(want, "\n", lineEnd) + end)
					if err != nil {
						t.Fatal(err)
					}
					if got, err := Decode([]byte(saved)); err != nil || string(got) != want {
						t.Errorf("%s: Decode(%q) = %q, %v; want %q", name, saved, got, err, want)
					}
				}
			}
		}
	}
}

func TestDecodeRefuses(t *testing.T) {
	for raw, want := range map[string]string{
		"a\r\nb\rZ\xfcrich\n":            "line 3 is not UTF-8",
		"first line\nsecond\x00 line":    "line 2 holds a NUL",
		"name: a\r\nb\x00\r\x00\n\x00":   "line 2 holds a NUL",
		"\xff\xfea\x00bc\r\n":            "mixes encodings",
		"a\x00\n\x00":                    "without a byte order mark",
		"\xff\xfea\x00b":                 "cut off",
		"\xff\xfea\x00\x3d\xd8":          "cut off",
		"\xff\xfe\x3d\xd8a\x00":          "cut off",
		"\xff\xfe\x00\x00a\x00\x00\x00":  "line 1 holds a NUL",
		"\x00\x00\xfe\xff\x00\x00\x00\n": "line 1 holds a NUL",
	} {
		_, err := Decode([]byte(raw))
		wantError(t, err, want)
		wantError(t, err, "as UTF-8")
	}
}

func TestRead(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "my settings.txt")
	save := func(content string) {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}

	save("ab\r\n")
	if got, err := Read(path, 4); err != nil || string(got) != "ab\n" {
		t.Errorf("at the limit: got %q, %v", got, err)
	}
	_, err := Read(path, 3)
	wantError(t, err, path+" is larger than the limit of 3B")

	save("\xe9")
	_, err = Read(path, 4)
	wantError(t, err, path+": line 1")

	_, err = Read(dir, 4)
	wantError(t, err, "is a directory")

	if _, err = Read(path+".absent", 4); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v for a missing file", err)
	}
}

func TestReadStopsAtTheLimitOfAnEndlessFile(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no endless file")
	}
	_, err := Read("/dev/zero", 64<<10)
	wantError(t, err, "limit of 64KB")
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{"a\r\n\x1a", "\xef\xbb\xbfa", "\xff\xfe\x3d\xd8\x42\xde", "\x00a\x00\r"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		text, err := Decode(raw)
		if err == nil && (!utf8.Valid(text) || bytes.ContainsAny(text, "\r\x00") || bytes.HasPrefix(text, []byte(byteOrderMark))) {
			t.Errorf("Decode(%q) = %q, which is not clean", raw, text)
		}
	})
}
