package api

import (
	"fmt"
	"os"
	"slices"
	"unsafe"

	"golang.org/x/sys/windows"
)

// createPrivate sets the ACL as the file is made, so that nobody can open it in between.
func createPrivate(path string) (*os.File, error) {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return nil, err
	}
	// P stops inheritance. FA is full access, for SYSTEM, the Administrators and this user.
	me := user.User.Sid.String()
	descriptor, err := windows.SecurityDescriptorFromString("O:" + me + "D:P(A;;FA;;;SY)(A;;FA;;;BA)(A;;FA;;;" + me + ")")
	if err != nil {
		return nil, err
	}
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return nil, err
	}
	attributes := windows.SecurityAttributes{SecurityDescriptor: descriptor}
	attributes.Length = uint32(unsafe.Sizeof(attributes))
	handle, err := windows.CreateFile(name, windows.GENERIC_WRITE, 0, &attributes, windows.CREATE_NEW, windows.FILE_ATTRIBUTE_NORMAL, 0)
	if err != nil {
		return nil, &os.PathError{Op: "create", Path: path, Err: err}
	}
	return os.NewFile(uintptr(handle), path), nil
}

func checkPrivate(path string) error {
	descriptor, err := windows.GetNamedSecurityInfo(path, windows.SE_FILE_OBJECT, windows.OWNER_SECURITY_INFORMATION|windows.DACL_SECURITY_INFORMATION)
	var stranger string
	if err == nil {
		stranger, err = strangerIn(descriptor)
	}
	if err != nil {
		return fmt.Errorf("cannot tell who can open %s: %w", path, err)
	}
	if stranger != "" {
		return fmt.Errorf(`others can open %s (%s): run icacls on it with /inheritance:r /grant:r "*S-1-5-18:F" "*S-1-5-32-544:F" and /remove for the rest, `+
			"or delete it and restart the controller", path, stranger)
	}
	return nil
}

// strangerIn names someone with access who is neither the owner, this user, an administrator nor SYSTEM.
func strangerIn(descriptor *windows.SECURITY_DESCRIPTOR) (string, error) {
	owner, _, err := descriptor.Owner()
	if err != nil {
		return "", err
	}
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return "", err
	}
	list, _, err := descriptor.DACL()
	if err != nil || list == nil {
		return "Everyone", err
	}
	trusted := []windows.WELL_KNOWN_SID_TYPE{windows.WinLocalSystemSid, windows.WinBuiltinAdministratorsSid, windows.WinCreatorOwnerRightsSid}
	for i := range uint32(list.AceCount) {
		var entry *windows.ACCESS_ALLOWED_ACE
		if err := windows.GetAce(list, i, &entry); err != nil {
			return "", err
		}
		if entry.Header.AceType == windows.ACCESS_DENIED_ACE_TYPE {
			continue
		}
		if entry.Header.AceType != windows.ACCESS_ALLOWED_ACE_TYPE {
			return "a conditional entry", nil
		}
		who := (*windows.SID)(unsafe.Pointer(&entry.SidStart))
		if who.Equals(owner) || who.Equals(user.User.Sid) || slices.ContainsFunc(trusted, who.IsWellKnown) {
			continue
		}
		if account, _, _, err := who.LookupAccount(""); err == nil {
			return account, nil
		}
		return who.String(), nil
	}
	return "", nil
}
