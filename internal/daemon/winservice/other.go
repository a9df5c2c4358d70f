//go:build !windows

package winservice

import "context"

// Supported says whether this system has Windows services.
const Supported = false

// Install gives [ErrNotWindows].
func Install(Service, Account) error { return ErrNotWindows }

// Uninstall gives [ErrNotWindows].
func Uninstall(context.Context, string) (Service, error) { return Service{}, ErrNotWindows }

// Run gives [ErrNotWindows].
func Run(context.Context, string, Program) error { return ErrNotWindows }
