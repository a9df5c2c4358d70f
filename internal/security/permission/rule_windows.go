package permission

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/windows"
)

const (
	system, administrators, ownerRights = "S-1-5-18", "S-1-5-32-544", "S-1-3-4"
	// Only an administrator can make a service. Windows's own TrustedInstaller is one.
	servicePrefix, allServices = "S-1-5-80-", "S-1-5-80-0"

	deleteChild = 0x40
	mayReplace  = windows.DELETE | deleteChild | windows.WRITE_DAC | windows.WRITE_OWNER | windows.GENERIC_ALL
	mayWrite    = mayReplace | windows.FILE_WRITE_DATA | windows.FILE_APPEND_DATA | windows.GENERIC_WRITE
	mayRead     = windows.FILE_READ_DATA | windows.GENERIC_READ
)

var forbidden = map[Level]windows.ACCESS_MASK{above: mayReplace, Protected: mayWrite, Secret: mayWrite | mayRead}

// accounts has the SIDs of those who are not "others".
type accounts []string

func trustedAccounts() (accounts, error) {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return nil, err
	}
	a := accounts{system, administrators, ownerRights, user.User.Sid.String()}
	if service, _, _, err := windows.LookupSID("", strings.TrimPrefix(ServiceAccount, `.\`)); err == nil {
		a = append(a, service.String())
	}
	return a, nil
}

func (a accounts) withOwnerOf(path string) accounts {
	if descriptor, err := describe(path); err == nil {
		if owner, _, err := descriptor.Owner(); err == nil && owner != nil {
			return append(slices.Clone(a), owner.String())
		}
	}
	return a
}

func (a accounts) trusts(who *windows.SID) bool {
	sid := who.String()
	return slices.Contains(a, sid) || strings.HasPrefix(sid, servicePrefix) && sid != allServices
}

func describe(path string) (*windows.SECURITY_DESCRIPTOR, error) {
	return windows.GetNamedSecurityInfo(path, windows.SE_FILE_OBJECT, windows.OWNER_SECURITY_INFORMATION|windows.DACL_SECURITY_INFORMATION)
}

func (a accounts) judge(path string, _ fs.FileInfo, level Level) []fault {
	descriptor, err := describe(path)
	switch {
	case err == nil:
		return a.judgeDescriptor(path, descriptor, level)
	case level == above:
		// An account may pass through a folder that it cannot look at.
		return nil
	}
	return []fault{{problem: fmt.Sprintf("cannot tell who can open %s (%v): keep it on a local NTFS disk", path, err)}}
}

func (a accounts) judgeDescriptor(path string, descriptor *windows.SECURITY_DESCRIPTOR, level Level) (faults []fault) {
	icacls := "icacls '" + strings.ReplaceAll(path, "'", "''") + "' "
	if owner, _, err := descriptor.Owner(); err == nil && owner != nil && !a.trusts(owner) {
		faults = append(faults, fault{
			fmt.Sprintf("%s belongs to the account %s (if the controller runs as that, run this as that too)", path, nameOf(owner)),
			[]string{icacls + "/setowner '*" + administrators + "'"},
		})
	}
	keep := icacls + "/grant '*" + system + ":F' '*" + administrators + ":F'"
	list, _, err := descriptor.DACL()
	if err != nil || list == nil {
		return append(faults, fault{"everyone can change " + path, []string{keep}})
	}
	rights, verb := forbidden[level], "change"
	if level == Secret {
		verb = "open the secret in"
	}
	if filepath.Dir(path) == path {
		rights &^= windows.DELETE // A drive cannot be renamed.
	}
	for _, who := range a.strangersIn(list, rights) {
		faults = append(faults, fault{
			fmt.Sprintf("%s can %s %s", nameOf(who), verb, path),
			[]string{icacls + "/inheritance:d", keep + " /remove:g '*" + who.String() + "'"},
		})
	}
	return faults
}

// strangersIn lists the others who have any of the rights.
func (a accounts) strangersIn(list *windows.ACL, rights windows.ACCESS_MASK) (strangers []*windows.SID) {
	// An entry with a condition is laid out like a plain one.
	const allowedIf = 9
	for i := range uint32(list.AceCount) {
		var entry *windows.ACCESS_ALLOWED_ACE
		if windows.GetAce(list, i, &entry) != nil {
			break
		}
		allows := entry.Header.AceType == windows.ACCESS_ALLOWED_ACE_TYPE || entry.Header.AceType == allowedIf
		who := (*windows.SID)(unsafe.Pointer(&entry.SidStart))
		if allows && entry.Header.AceFlags&windows.INHERIT_ONLY_ACE == 0 && entry.Mask&rights != 0 && !a.trusts(who) {
			strangers = append(strangers, who)
		}
	}
	return strangers
}

func nameOf(who *windows.SID) string {
	if account, _, _, err := who.LookupAccount(""); err == nil {
		return account
	}
	return who.String()
}

func isReadOnlyMount(string) bool { return false }
