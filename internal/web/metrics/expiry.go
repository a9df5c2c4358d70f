package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/hpcpool/hpcpool/internal/config"
)

// expiries reads the credentials in force. A standby has them too, since it needs them to take over.
type expiries func() *config.Settings

func (expiries) Describe(chan<- *prometheus.Desc) {}

func (e expiries) Collect(out chan<- prometheus.Metric) {
	for _, credential := range e().Credentials {
		if validity, known := credential.Validity(); known {
			scrape{out, prometheus.Labels{"credential": credential.Name}}.
				gauge("credential_expiry_timestamp_seconds", float64(validity.NotAfter.Unix()), "When a certificate or a token expires.")
		}
	}
}
