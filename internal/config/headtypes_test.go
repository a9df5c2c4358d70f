package config_test

import (
	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/internal/config"
	_ "github.com/hpcpool/hpcpool/internal/daemon" // It registers the head types and the lenders.
	"github.com/hpcpool/hpcpool/internal/lender/mesos"
)

func init() {
	config.FrameworkOf = func(s *config.Settings) framework.Config { return s.Lender.(mesos.Config).Framework }
}
