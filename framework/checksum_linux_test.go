package framework

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/hpcpool/hpcpool/internal/testing/testneed"
)

func TestAChecksumIsCheckedBeforeAnythingIsUnpackedOrRun(t *testing.T) {
	var tarred, zipped bytes.Buffer
	kit := fstest.MapFS{"unpacked": {Data: []byte("kit"), Mode: 0o600}}
	tars, zips := tar.NewWriter(&tarred), zip.NewWriter(&zipped)
	if err := errors.Join(tars.AddFS(kit), tars.Close(), zips.AddFS(kit), zips.Close()); err != nil {
		t.Fatal(err)
	}
	awkward := []string{"a b", "", `say "x\"`, `C:\a b\`, "it's ‘$HOME’"}
	for _, c := range []struct {
		os, name string
		archive  []byte
	}{{"linux", "a $kit.tar", tarred.Bytes()}, {"windows_server", "a $kit.zip", zipped.Bytes()}} {
		t.Run(c.os, func(t *testing.T) {
			command := Command{
				Args: append([]string{"/bin/sh", "-c", `cat unpacked; printf '[%s]' "$@"; exit 7`, "sh"}, awkward...),
				URIs: []URI{{OutputFile: c.name, Extract: true, SHA256: fmt.Sprintf("%x", sha256.Sum256(c.archive))}},
			}.verifying(Offer{Attributes: []Attribute{{Name: "os", Value: c.os}}})
			wantEqual(t, command.describe().URIs[0].Extract, false)
			if command.Args[0] == "powershell.exe" {
				command.Args[0] = testneed.Program(t, "install PowerShell (conda-forge package powershell)", "pwsh")
			}
			run := func(fetched []byte) (output string, code, files int) {
				task := exec.CommandContext(t.Context(), command.Args[0], command.Args[1:]...)
				task.Dir = t.TempDir()
				if err := os.WriteFile(filepath.Join(task.Dir, c.name), fetched, 0o600); err != nil {
					t.Fatal(err)
				}
				text, _ := task.CombinedOutput()
				left, _ := os.ReadDir(task.Dir)
				return string(text), task.ProcessState.ExitCode(), len(left)
			}

			output, code, _ := run(c.archive)
			wantEqual(t, output, "kit["+strings.Join(awkward, "][")+"]")
			wantEqual(t, code, 7)

			output, code, files := run(append(bytes.Clone(c.archive), 0))
			wantEqual(t, output, command.URIs[0].mismatch()+"\n")
			wantEqual(t, []int{code, files}, []int{exitBadDownload, 1})
		})
	}
}
