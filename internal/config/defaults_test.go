package config

import (
	"path/filepath"
	"testing"

	"github.com/hpcpool/hpcpool/internal/text/units"
)

func TestNodesOutlastYearsWithoutAController(t *testing.T) {
	inSiteDir(t)
	wantEqual(t, FrameworkOf(mustLoadFile(t, basics)).FailoverTimeout, 520*units.Week)
}

func TestAPathThatNeedsAShellIsRefused(t *testing.T) {
	inSiteDir(t)
	file, err := filepath.Abs("site.yaml")
	check(t, err)
	for _, path := range []string{"~/state", "~", "~hpc/state", `~\state`, "$HOME/state", "/srv/pool-${USER}", `%ProgramData%\pool`, `$env:ProgramData\pool`} {
		for _, key := range []string{"state_dir", "token_file", "mesos_ca"} {
			write(t, file, basics+key+": '"+path+"'\n")
			_, err := load(t, "--config", file)
			wantErrors(t, err, file+":7: "+key+": only a shell…move it there first")
		}
	}
	for _, path := range []string{"./~/state", "PROGRA~1/pool", "c$/pool", "100%"} {
		wantEqual(t, mustLoadFile(t, basics+"state_dir: '"+path+"'\n").StateDir, filepath.Join(filepath.Dir(file), path))
	}
}
