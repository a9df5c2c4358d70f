package config

import (
	"github.com/hpcpool/hpcpool/internal/security/permission"
	"github.com/hpcpool/hpcpool/internal/text/textfile"
)

// Contact is where a controller keeps what the commands need of it. A path that the file does not set is empty.
type Contact struct{ StateDir, TokenFile string }

// ReadContact reads those two settings from a configuration file. It opens no other file and
// overlooks faults in other settings, so that a file which is being mended still finds its controller.
func ReadContact(path string) (Contact, error) {
	site, path := newSite(), cleanPath(path)
	text, err := textfile.Read(path, maxFileSize)
	if err == nil {
		err = permission.CheckAsOwner(path, permission.Protected)
	}
	if err != nil {
		site.failToRead(origin{name: "the configuration file"}, err)
		return Contact{}, site.err()
	}
	file, readable := site.parseFile(path, string(text))
	read := site.resolve(site.table(), file)
	if !readable || !read.Sound("state-dir", "token-file") {
		return Contact{}, site.err()
	}
	if !read.Given("state-dir") {
		site.StateDir = ""
	}
	return Contact{StateDir: site.StateDir, TokenFile: site.TokenFile}, nil
}
