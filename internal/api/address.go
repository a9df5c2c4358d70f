package api

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// addressFile, in the state directory, tells the commands where the controller listens.
const addressFile = "address"

// Announce writes the address file.
func Announce(stateDir, url string) error {
	path := filepath.Join(stateDir, addressFile)
	// A command must never read half an address.
	if err := os.WriteFile(path+".new", []byte(url+"\n"), 0o644); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// Withdraw removes the address file, if there is one.
func Withdraw(stateDir string) error {
	if err := os.Remove(filepath.Join(stateDir, addressFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
