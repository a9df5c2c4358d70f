package config

import (
	"crypto/x509"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/internal/diagnosis"
	"github.com/hpcpool/hpcpool/internal/security/jwt"
	"github.com/hpcpool/hpcpool/internal/text/textfile"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

const (
	// tokenNotice leaves a working day to set up a token's renewal.
	tokenNotice = units.Day
	tokenLimit  = 64 << 10
)

// Credential is a certificate or a token that the controller depends on. doctor judges each, and a gauge has its expiry.
type Credential struct {
	// Name is that of doctor's check, and the gauge's label. A token's ends in -token.
	Name string
	// Renew says how.
	Renew string
	// Validity may read a file. It is not known for a token that is unreadable, or names no expiry.
	Validity func() (_ diagnosis.Validity, known bool)
}

// TrackCertificate adds one to the settings' Credentials.
func (s *Site) TrackCertificate(name, setting string, c *x509.Certificate) {
	s.track(name, setting, diagnosis.ValidityOf(c))
}

// TrackAuthorities goes by the last of them to expire, since a bundle keeps old ones beside their successors.
func (s *Site) TrackAuthorities(name, setting string, roots []*x509.Certificate) {
	if len(roots) > 0 {
		last := diagnosis.ValidityOf(slices.MaxFunc(roots, func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) }))
		// A successor may be listed before its time.
		last.NotBefore = time.Time{}
		s.track(name, setting, last)
	}
}

func (s *Site) track(name, setting string, validity diagnosis.Validity) {
	s.Credentials = append(s.Credentials, Credential{
		Name: name, Renew: "give a new one by --" + setting + ", and run 'hpcpool reload'",
		Validity: func() (diagnosis.Validity, bool) { return validity, true },
	})
}

// TrackToken is for a token that is in a file, which may be replaced at any time, or else is given itself.
func (s *Site) TrackToken(name, renew, path, token string) {
	s.Credentials = append(s.Credentials, Credential{Name: name, Renew: renew, Validity: func() (diagnosis.Validity, bool) {
		text := []byte(token)
		if path != "" {
			text, _ = textfile.Read(path, tokenLimit) // Whoever logs in with it reports that.
		}
		claims, _ := jwt.Find(string(text))
		return diagnosis.Validity{What: "it", User: claims.User, NotAfter: claims.Expires, Notice: tokenNotice}, !claims.Expires.IsZero()
	}})
}
