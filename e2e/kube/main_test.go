//go:build linux

// Package kube tests the built program against real Kubernetes.
package kube

import (
	"testing"

	"github.com/hpcpool/hpcpool/internal/testing/testkube"
)

func TestMain(m *testing.M) { testkube.Main(m) }
