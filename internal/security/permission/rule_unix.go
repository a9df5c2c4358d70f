//go:build unix

package permission

import (
	"encoding/binary"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const aclAttribute = "system.posix_acl_access"

// Kinds of ACL entry, and their rights, as Linux stores them.
const (
	namedUser, owningGroup, namedGroup, everyone = 0x02, 0x04, 0x08, 0x20

	mayRead, mayWrite = 4, 2
)

// grant is what someone besides the owner may do.
type grant struct {
	kind   uint16
	id     int
	rights fs.FileMode
}

// entry is all that the rule needs to know of a file.
type entry struct {
	path   string
	mode   fs.FileMode
	owner  int
	grants []grant
}

func (a accounts) judge(path string, info fs.FileInfo, level Level) []fault {
	stat := info.Sys().(*syscall.Stat_t)
	return a.judgeEntry(entry{path, info.Mode(), int(stat.Uid), grantsOn(path, info.Mode(), int(stat.Gid))}, level)
}

func (a accounts) judgeEntry(e entry, level Level) (faults []fault) {
	isLink, path := e.mode&fs.ModeSymlink != 0, quoted(e.path)
	chown := fmt.Sprintf("chown %s %s", nameIn(a.passwd, a.self), path)
	if isLink {
		chown = strings.Replace(chown, " ", " -h ", 1)
	}
	if !slices.Contains(a.users, e.owner) {
		problem := fmt.Sprintf("%s belongs to the account %s (if the controller runs as that, run this as that too)", e.path, nameIn(a.passwd, e.owner))
		faults = append(faults, fault{problem, []string{chown}})
	}
	if isLink || level == above && e.mode&fs.ModeSticky != 0 {
		return faults
	}
	othersCan := func(right fs.FileMode, grants []grant) bool {
		return slices.ContainsFunc(grants, func(g grant) bool { return g.rights&right != 0 && !a.allows(g, right, e.owner) })
	}
	switch {
	case level == Secret && othersCan(mayRead, e.grants):
		// The mend must leave the controller able to read it.
		commands := []string{"chmod 600 " + path}
		if inGroup := e.grants[1:]; e.mode&0o040 != 0 && !othersCan(mayRead, inGroup) {
			commands = []string{"chmod 640 " + path}
		} else if e.owner == 0 && a.self != 0 {
			commands = append(commands, chown)
		}
		faults = append(faults, fault{fmt.Sprintf("others can read the secret in %s (mode %04o)", e.path, e.mode.Perm()), commands})
	case othersCan(mayWrite, e.grants):
		faults = append(faults, fault{fmt.Sprintf("others can change %s (mode %04o)", e.path, e.mode.Perm()), []string{"chmod go-w " + path}})
	}
	return faults
}

func (a accounts) allows(g grant, right fs.FileMode, owner int) bool {
	switch {
	case g.kind == everyone:
		return false
	case g.kind == namedUser:
		// This is how systemd hands a credential to a service.
		return slices.Contains(a.users, g.id)
	case right == mayWrite:
		return a.isPrivateGroup(g.id)
	}
	// This is how root lets a service read a secret that it cannot change.
	return owner == 0 && a.isOwnGroup(g.id)
}

// grantsOn starts with everyone's. With an ACL, the mode's group bits only limit the other entries.
func grantsOn(path string, mode fs.FileMode, gid int) []grant {
	const headerSize, entrySize = 4, 8
	grants, limit := []grant{{kind: everyone, rights: mode & 7}}, mode>>3&7
	size, _ := unix.Getxattr(path, aclAttribute, nil)
	acl := make([]byte, max(size, 0))
	size, err := unix.Getxattr(path, aclAttribute, acl)
	if err != nil || size < headerSize || size > len(acl) {
		return append(grants, grant{owningGroup, gid, limit})
	}
	for raw := range slices.Chunk(acl[headerSize:size], entrySize) {
		g := grant{binary.LittleEndian.Uint16(raw), int(binary.LittleEndian.Uint32(raw[4:])), fs.FileMode(raw[2]) & limit}
		switch g.kind {
		case owningGroup:
			grants = append(grants, grant{owningGroup, gid, g.rights})
		case namedUser, namedGroup:
			grants = append(grants, g)
		}
	}
	return grants
}

func isReadOnlyMount(path string) bool {
	const readOnly = 1 // ST_RDONLY, and MNT_RDONLY on the BSDs.
	var disk unix.Statfs_t
	return unix.Statfs(path, &disk) == nil && disk.Flags&readOnly != 0
}

var plainPath = regexp.MustCompile(`^[\w/.+-]+$`)

func quoted(path string) string {
	if plainPath.MatchString(path) {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}
