package diagnosis

import (
	"crypto/x509"
	"fmt"
	"time"

	"github.com/hpcpool/hpcpool/internal/security/trust"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

// certificateNotice leaves time to have a new one issued, and to bring it to every node.
const certificateNotice = 30 * units.Day

// Validity is the time in which a certificate or a token holds.
type Validity struct {
	// What starts a sentence about it.
	What string
	// User is the account that a token names, if any.
	User                string
	NotBefore, NotAfter time.Time
	// Notice is how long before its end it is warned of.
	Notice time.Duration
}

// ValidityOf returns a certificate's.
func ValidityOf(c *x509.Certificate) Validity {
	return Validity{
		What:      fmt.Sprintf("%q (thumbprint %s)", c.Subject.String(), trust.Thumbprint(c)),
		NotBefore: c.NotBefore, NotAfter: c.NotAfter, Notice: certificateNotice,
	}
}

// Judge gives the outcome lapsed if now is outside the time. renew is the mend.
func (v Validity) Judge(about Topic, now time.Time, lapsed Outcome, renew string) Finding {
	end := v.NotAfter.Format(time.RFC3339)
	switch left := v.NotAfter.Sub(now); {
	case now.Before(v.NotBefore):
		return about.Found(lapsed, "%s is not valid until %s", v.What, v.NotBefore.Format(time.RFC3339)).WithMend("check this machine's clock")
	case left < 0:
		return about.Found(lapsed, "%s expired at %s", v.What, end).WithMend("%s", renew)
	case left < v.Notice:
		return about.Warn("%s expires at %s, in %s", v.What, end, roughly(left)).WithMend("%s", renew)
	}
	return about.OK("%s is valid until %s", v.What, end)
}

func roughly(left time.Duration) string {
	if left < units.Day {
		return units.Span(left)
	}
	return units.Counted(int(left/units.Day), "day")
}
