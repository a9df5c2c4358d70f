package insecure

import (
	"strings"
	"testing"
)

func TestOnlyLoopbackNeedsNoConsent(t *testing.T) {
	for address, local := range map[string]bool{
		"localhost": true, "LocalHost:80": true, "127.0.0.2:5050": true, "::1": true, "[::1]:1": true,
		"": false, ":80": false, "0.0.0.0:80": false, "[::]:80": false, "192.0.2.1": false, "localhost.example": false, "127.0.0.1.example:80": false,
	} {
		if err := (Consent{Head}).CheckPlainText(Mesos, "localhost", address); (err == nil) != local {
			t.Errorf("%q gives %v", address, err)
		}
		if err := (Consent{Mesos}).CheckPlainText(Mesos, address); err != nil {
			t.Errorf("%q with consent gives %v", address, err)
		}
	}
}

func TestEachRefusalNamesItsConsent(t *testing.T) {
	for use := range hazards {
		if err := Consent(nil).Check(use); !strings.Contains(err.Error(), "--allow-insecure "+string(use)) || !strings.Contains(Uses, string(use)) {
			t.Errorf("%s gives %v, and the choices are %s", use, err, Uses)
		}
	}
}
