package permission

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Create makes a new file that is fit for a secret.
func Create(path string) (*os.File, error) {
	name, attributes, err := closedToOthers(path, "")
	if err != nil {
		return nil, err
	}
	handle, err := windows.CreateFile(name, windows.GENERIC_WRITE, 0, attributes, windows.CREATE_NEW, windows.FILE_ATTRIBUTE_NORMAL, 0)
	if err != nil {
		return nil, &os.PathError{Op: "create", Path: path, Err: err}
	}
	return os.NewFile(uintptr(handle), path), nil
}

// MkdirAll makes the folders that are missing, closed to others.
func MkdirAll(dir string) error {
	parent := filepath.Dir(dir)
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || parent == dir {
		return os.MkdirAll(dir, 0o700)
	}
	if err := MkdirAll(parent); err != nil {
		return err
	}
	name, attributes, err := closedToOthers(dir, "OICI")
	if err != nil {
		return err
	}
	if err := windows.CreateDirectory(name, attributes); err != nil && !errors.Is(err, fs.ErrExist) {
		return &os.PathError{Op: "mkdir", Path: dir, Err: err}
	}
	return nil
}

// closedToOthers gives the ACL to set as a file is made, so that nobody can open it in between.
func closedToOthers(path, inheritance string) (*uint16, *windows.SecurityAttributes, error) {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return nil, nil, err
	}
	// P stops inheritance from above. FA is full access, for SYSTEM, the Administrators and this user.
	descriptor, err := windows.SecurityDescriptorFromString(
		fmt.Sprintf("D:P(A;%[1]s;FA;;;SY)(A;%[1]s;FA;;;BA)(A;%[1]s;FA;;;%[2]s)", inheritance, grantee(user.User.Sid)))
	if err != nil {
		return nil, nil, err
	}
	attributes := &windows.SecurityAttributes{SecurityDescriptor: descriptor}
	attributes.Length = uint32(unsafe.Sizeof(*attributes))
	name, err := windows.UTF16PtrFromString(path)
	return name, attributes, err
}

// grantee keeps an administrator's own name off a file, since a service would take it for a stranger's.
func grantee(user *windows.SID) string {
	if administrators, err := windows.CreateWellKnownSid(windows.WinBuiltinAdministratorsSid); err == nil {
		if member, _ := windows.Token(0).IsMember(administrators); member {
			return "BA"
		}
	}
	return user.String()
}
