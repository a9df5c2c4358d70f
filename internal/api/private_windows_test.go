package api

import (
	"testing"

	"golang.org/x/sys/windows"
)

func TestStrangersInAnACL(t *testing.T) {
	const private = "O:BAD:P(A;;FA;;;SY)(A;;FA;;;BA)"
	for text, open := range map[string]bool{private: false, private + "(D;;FA;;;BG)": false, private + "(A;;FR;;;BU)": true} {
		descriptor, err := windows.SecurityDescriptorFromString(text)
		if err != nil {
			t.Fatal(err)
		}
		if stranger, err := strangerIn(descriptor); err != nil || (stranger != "") != open {
			t.Errorf("%s gives %q, %v", text, stranger, err)
		}
	}
}

// Built by calls, since Wine reads the text NO_ACCESS_CONTROL as an empty list, which admits nobody.
func TestNullACLIsOpenToEveryone(t *testing.T) {
	descriptor, err := windows.NewSecurityDescriptor()
	if err == nil {
		err = descriptor.SetDACL(nil, true, false)
	}
	if err != nil {
		t.Fatal(err)
	}
	if stranger, err := strangerIn(descriptor); err != nil || stranger != "Everyone" {
		t.Errorf("a null list gives %q, %v", stranger, err)
	}
}
