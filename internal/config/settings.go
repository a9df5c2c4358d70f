// Package config turns arguments, flags, variables and a YAML file into the
// settings of a controller. It contacts nothing.
//
// Each setting is one row in site_table.go, pool_table.go or windows.go, or one that
// a [HeadType] or [LenderType] adds. The row makes its flag, variable, key, help and line in
// docs/configuration.md. Every source is read as text into a layer, and only then
// parsed, so that a value means the same wherever it is written, and all errors
// are found in one go.
package config

import (
	"crypto/tls"
	"crypto/x509"
	"time"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/config/schedule"
	"github.com/hpcpool/hpcpool/internal/diagnosis"
	"github.com/hpcpool/hpcpool/internal/lender"
)

// Settings is everything that a controller is told.
type Settings struct {
	Lender      lender.Config
	LenderTitle lender.Title
	Head        hpcclient.Head
	HeadTimeout time.Duration
	// HeadChecks are the head type's part of doctor.
	HeadChecks func(s *Settings, now time.Time) diagnosis.Suite
	Policy     grow.Config
	// Setups is keyed by pool name.
	Setups map[string]Setup

	// StateDir is absolute. StateURL is a zk:// address, or empty.
	StateDir, StateURL string
	ZKSessionTimeout   time.Duration
	// Listen is empty if nothing is to be served.
	Listen string
	// PageURL is set by whoever listens.
	PageURL string
	// ListenTLS is nil for plain HTTP.
	ListenTLS *tls.Config
	// TokenFile is absolute. So is ReadTokenFile, unless it is empty.
	TokenFile, ReadTokenFile string

	LogMaxBytes     int64
	LogFiles        int
	SummaryInterval time.Duration
	// LogFormat is the console's: auto, text or json.
	LogFormat string

	HeadURLs []string
	// ClientCertificate is the one that the head is shown, or nil.
	ClientCertificate *x509.Certificate
	// Credentials are all that can expire.
	Credentials []Credential

	// Warnings are about what is legal but probably not meant.
	Warnings []string
	// Effective is the same settings as text to show, with no secret in it.
	Effective Effective

	// fixed has each setting that only a restart, or a new client of the head, can change.
	fixed      map[string]digest
	filesInUse []fileInUse
}

// Setup is how a pool's machines become nodes.
type Setup struct {
	Template  string
	Command   framework.Command
	LeaveCPUs float64
	KillGrace time.Duration
	// UsesEntrypoint is set if the command's Args are for the image's own program.
	UsesEntrypoint bool
	// PodTemplate is a path. Tolerations are as they were written.
	PodTemplate string
	Tolerations []string

	// Partition and Features are for a head whose nodes bring their groups along:
	// the queue that the pool grows, and all that a node joins with.
	Partition string
	Features  []string
}

// Effective lists the settings in force.
type Effective struct {
	Site  []Value
	Pools []EffectivePool
}

// EffectivePool lists one pool's settings.
type EffectivePool struct {
	Name    string
	Values  []Value
	Command []string
	// OwnKeys are those that the pool's own section sets, which no flag or variable overrides.
	OwnKeys []string
	// Schedule is nil if the pool has no windows.
	Schedule *schedule.Schedule
}

// Value is a setting that is in force.
type Value struct {
	// Key is the setting's name as a file spells it.
	Key string
	// Texts has one element, unless the setting is a list.
	Texts  []string
	IsList bool
	// From is a flag, a variable, an argument, FILE:LINE or "default".
	From string
}
