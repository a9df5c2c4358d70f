package winservice

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
	"golang.org/x/sys/windows/svc"
	"golang.org/x/sys/windows/svc/eventlog"
	"golang.org/x/sys/windows/svc/mgr"
)

const (
	// patience is how long a start or a stop may take.
	patience = time.Minute
	// failuresForgotten is the quiet time after which restarts are quick again.
	failuresForgotten = time.Hour

	servicesKey  = `SYSTEM\CurrentControlSet\Services\`
	eventSources = servicesKey + `EventLog\Application\`
)

// restarts are for the first failure, the second, and all after them.
var restarts = []mgr.RecoveryAction{
	{Type: mgr.ServiceRestart, Delay: 5 * time.Second},
	{Type: mgr.ServiceRestart, Delay: 15 * time.Second},
	{Type: mgr.ServiceRestart, Delay: time.Minute},
}

// Install registers this program as a service that starts with the machine. If it
// fails, no service is left behind.
func Install(s Service, account Account) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	for _, path := range []string{program, s.Directory} {
		if onMappedDrive(path) {
			return fmt.Errorf("%s is on a mapped drive, which a service does not have: use a local disk", path)
		}
	}
	services, err := connect()
	if err != nil {
		return err
	}
	defer func() { _ = services.Disconnect() }()

	service, err := services.CreateService(s.Name, program, mgr.Config{
		DisplayName: s.Name, Description: "Grows and shrinks an HPC cluster with machines borrowed from Kubernetes or Mesos.",
		StartType: mgr.StartAutomatic, ErrorControl: mgr.ErrorNormal, ServiceStartName: account.Name, Password: account.Password,
	}, s.commandLine()...)
	if err != nil {
		return explain(s.Name, err)
	}
	defer service.Close()
	if err := service.SetRecoveryActions(restarts, uint32(failuresForgotten.Seconds())); err != nil {
		return errors.Join(fmt.Errorf("setting the restart on failure: %w", err), service.Delete())
	}
	if err := addEventSource(s.Name); err != nil {
		return errors.Join(fmt.Errorf("registering with the event log: %w", err), service.Delete())
	}
	return nil
}

func onMappedDrive(path string) bool {
	volume := filepath.VolumeName(path)
	root, err := windows.UTF16PtrFromString(volume + `\`)
	return err == nil && len(volume) == len("C:") && windows.GetDriveType(root) == windows.DRIVE_REMOTE
}

func addEventSource(name string) error {
	if key, err := registry.OpenKey(registry.LOCAL_MACHINE, eventSources+name, registry.QUERY_VALUE); err == nil {
		return key.Close()
	}
	return eventlog.InstallAsEventCreate(name, eventlog.Error|eventlog.Warning|eventlog.Info)
}

// Uninstall stops and removes a service that [Install] made, and returns what it
// was. Its event source stays, since past events cannot be read without it.
func Uninstall(ctx context.Context, name string) (Service, error) {
	services, err := connect()
	if err != nil {
		return Service{}, err
	}
	defer func() { _ = services.Disconnect() }()
	service, err := services.OpenService(name)
	if err != nil {
		return Service{}, explain(name, err)
	}
	defer service.Close()
	args, err := installedCommandLine(name)
	if err != nil {
		return Service{}, explain(name, err)
	}
	was, ours := parseCommandLine(args)
	if !ours {
		return Service{}, fmt.Errorf("the service %s was not made by 'hpcpool service install', so it is left alone: check --name", name)
	}
	if err := stop(ctx, service); err != nil {
		return Service{}, fmt.Errorf("the service %s did not stop, and is still installed: %w", name, err)
	}
	return was, explain(name, service.Delete())
}

// installedCommandLine reads the registry, since mgr's Config asks for much else and fails under Wine.
func installedCommandLine(name string) ([]string, error) {
	key, err := registry.OpenKey(registry.LOCAL_MACHINE, servicesKey+name, registry.QUERY_VALUE)
	if err != nil {
		return nil, err
	}
	defer key.Close()
	line, _, err := key.GetStringValue("ImagePath")
	if err != nil {
		return nil, err
	}
	return windows.DecomposeCommandLine(line)
}

func stop(ctx context.Context, service *mgr.Service) error {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("it took over %s: end its process, which disturbs no job, and try again", patience))
	defer cancel()
	for {
		status, err := service.Query()
		if err != nil || status.State == svc.Stopped {
			return err
		}
		if status.State == svc.Running {
			_, err := service.Control(svc.Stop)
			if err != nil && !errors.Is(err, windows.ERROR_SERVICE_NOT_ACTIVE) && !errors.Is(err, windows.ERROR_SERVICE_CANNOT_ACCEPT_CTRL) {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(200 * time.Millisecond):
		}
	}
}

func connect() (*mgr.Mgr, error) {
	services, err := mgr.Connect()
	if err != nil {
		return nil, fmt.Errorf("cannot manage services (%w): run this as an administrator, in an elevated shell", err)
	}
	return services, nil
}

func explain(name string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, windows.ERROR_SERVICE_EXISTS), errors.Is(err, windows.ERROR_DUPLICATE_SERVICE_NAME):
		return fmt.Errorf("there is already a service named %s: give another --name, or first run 'hpcpool service uninstall --name %[1]s'", name)
	case errors.Is(err, windows.ERROR_SERVICE_DOES_NOT_EXIST):
		return fmt.Errorf("there is no service named %s: check --name against Get-Service", name)
	case errors.Is(err, windows.ERROR_SERVICE_MARKED_FOR_DELETE):
		return fmt.Errorf("the service %s is still being removed: close Services and Event Viewer, and try again", name)
	case errors.Is(err, windows.ERROR_INVALID_SERVICE_ACCOUNT):
		return fmt.Errorf(`the account is not known (%w): write --account as DOMAIN\user, .\user or "NT SERVICE\%s"`, err, name)
	}
	return fmt.Errorf("the service %s: %w", name, err)
}
