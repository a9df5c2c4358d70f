package daemon

import (
	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/headtype/command"
	"github.com/hpcpool/hpcpool/internal/headtype/hpcpack"
	"github.com/hpcpool/hpcpool/internal/headtype/slurm"
	"github.com/hpcpool/hpcpool/internal/lender/kube"
	"github.com/hpcpool/hpcpool/internal/lender/mesos"
)

func init() {
	config.RegisterHeadTypes(hpcpack.Type, slurm.Type, command.Type)
	config.RegisterLenderTypes(mesos.Type, kube.Type)
}
