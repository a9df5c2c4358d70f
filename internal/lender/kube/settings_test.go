package kube_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-logr/logr/funcr"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"

	"github.com/hpcpool/hpcpool/internal/config"
	_ "github.com/hpcpool/hpcpool/internal/daemon" // Registers the lenders.
)

// A reload reads the settings while requests are under way.
func TestReadingTheSettingsLeavesTheLibrarysLoggerAlone(t *testing.T) {
	t.Cleanup(klog.CaptureState().Restore)
	heard := false
	klog.SetLogger(funcr.New(func(string, string) { heard = true }, funcr.Options{}))

	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "absent"))
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	flags := pflag.NewFlagSet("run", pflag.ContinueOnError)
	source := config.AddFlags(flags)
	if err := flags.Set("lender", "kubernetes"); err != nil {
		t.Fatal(err)
	}
	if _, err := source.Load(nil); err == nil || !strings.Contains(err.Error(), "no cluster is configured") {
		t.Fatalf("the kubeconfig was not looked for: %v", err)
	}
	if klog.Info("a line"); !heard {
		t.Error("the logger was replaced")
	}
}
