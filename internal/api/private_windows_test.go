package api

import (
	"testing"

	"golang.org/x/sys/windows"
)

func TestStrangersInAnACL(t *testing.T) {
	const private = "O:BAD:P(A;;FA;;;SY)(A;;FA;;;BA)"
	for text, open := range map[string]bool{private: false, private + "(D;;FA;;;BG)": false, private + "(A;;FR;;;BU)": true, "O:BAD:NO_ACCESS_CONTROL": true} {
		descriptor, err := windows.SecurityDescriptorFromString(text)
		if err != nil {
			t.Fatal(err)
		}
		if stranger, err := strangerIn(descriptor); err != nil || (stranger != "") != open {
			t.Errorf("%s gives %q, %v", text, stranger, err)
		}
	}
}
