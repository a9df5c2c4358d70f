package permission

import (
	"testing"

	"golang.org/x/sys/windows"
)

func TestStrangersInAnACL(t *testing.T) {
	const private = "O:BAD:P(A;;FA;;;SY)(A;;FA;;;BA)"
	// Each is refused from this level on.
	const never = Secret + 1
	for text, from := range map[string]Level{
		private: never, private + "(D;;FA;;;BG)": never, private + "(A;OICIIO;FA;;;BU)": never,
		private + "(A;;FA;;;S-1-5-80-1-2-3-4-5)": never,
		private + "(A;;FR;;;BU)":                 Secret,
		private + "(A;CI;0x116;;;BU)":            Protected, // As on C:\ProgramData.
		private + "(A;;0x1301bf;;;AU)":           above,     // As on a new folder in C:\.
		"O:BUD:P(A;;FA;;;SY)":                    above,
	} {
		descriptor, err := windows.SecurityDescriptorFromString(text)
		if err != nil {
			t.Fatal(err)
		}
		for level := range never {
			if faults := (accounts{system, administrators}).judgeDescriptor(`C:\site`, descriptor, level); (len(faults) > 0) != (level >= from) {
				t.Errorf("%s at level %d gives %v", text, level, faults)
			}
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
	if faults := (accounts{}).judgeDescriptor(`C:\site`, descriptor, Protected); len(faults) != 1 {
		t.Errorf("a null list gives %v", faults)
	}
}
