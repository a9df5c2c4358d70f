package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/hpcpool/hpcpool/internal/daemon/winservice"
	"github.com/hpcpool/hpcpool/internal/lender"
)

func TestBothServiceManagersRestartTheSameEnds(t *testing.T) {
	var final []string
	for _, err := range []error{errors.New("disk full"), badInput(errors.New("no such key")), explainEnd(lender.ReplacedError{Cause: errors.New("failed over")})} {
		if code, retry := judgeServiceEnd(err); !retry {
			final = append(final, fmt.Sprint(code))
		}
	}
	unit, err := os.ReadFile("../../packaging/hpcpool.service")
	if err != nil {
		t.Fatal(err)
	}
	if codes := strings.Join(final, " "); codes != "2 5" || !strings.Contains(string(unit), "\nRestartPreventExitStatus="+codes+"\n") {
		t.Errorf("Windows does not restart after %q; want 2 5, as in the unit", codes)
	}
}

func TestServiceElsewherePointsToSystemd(t *testing.T) {
	if winservice.Supported {
		t.Skip("this would install a service")
	}
	for _, verb := range []string{"install", "uninstall"} {
		root := newRootCommand()
		root.SetArgs([]string{"service", verb})
		if err := root.ExecuteContext(t.Context()); !blamesInput(err) || !strings.Contains(err.Error(), "systemctl") {
			t.Errorf("%s: %v", verb, err)
		}
	}
}
