package doctor

import (
	"time"

	"github.com/hpcpool/hpcpool/internal/diagnosis"
)

func (s site) checkExpiry(now time.Time) (found []diagnosis.Finding) {
	for _, credential := range s.Credentials {
		if validity, known := credential.Validity(); known {
			found = append(found, validity.Judge(diagnosis.About(credential.Name, validity.User), now, diagnosis.Failed, credential.Renew))
		}
	}
	return found
}
