// Package daemon puts a running controller together: its store, its heartbeat
// log and history, and the ways in which an operator reaches it.
package daemon

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/controller"
	"github.com/hpcpool/hpcpool/internal/eventlog"
	"github.com/hpcpool/hpcpool/internal/eventlog/archive"
)

// Options say what to run.
type Options struct {
	Settings *config.Settings
	// Reread loads the settings afresh, for a reload.
	Reread func() (*config.Settings, error)
	// Console, if set, shows the heartbeat log as it is written.
	Console  io.Writer
	Version  string
	Teardown *controller.Teardown
	// Beside, if set, runs next to the controller. Its context ends when the controller does.
	Beside func(context.Context, *controller.Controller)
	// Serving, if set, is told the page's URL before the controller starts.
	Serving func(pageURL string)
	// Observe, if set, sees every plan. It must not block.
	Observe func(grow.Plan)
}

// Run returns when [controller.Controller.Run] does.
func Run(ctx context.Context, options Options) (err error) {
	// The copy gets the page's URL.
	settings := new(*options.Settings)
	saved, err := controller.OpenStore(settings)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, saved.Close()) }()

	// A dry run writes no history and no log, since the directory may be a live controller's.
	var history *archive.Recorder
	if !settings.Policy.DryRun {
		history = archive.NewRecorder(settings.StateDir)
	}
	log, err := openJournal(settings, options.Console, history)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, log.Close()) }()

	var served *web
	pools := controller.New(controller.Options{
		Settings: settings, Reread: withSoundTokens(options.Reread), Journal: log, Teardown: options.Teardown, Version: options.Version,
		Observe: func(plan grow.Plan) {
			if options.Observe != nil {
				options.Observe(plan)
			}
			if history != nil {
				history.Observe(plan.Events)
			}
			if served != nil {
				served.observe(plan)
			}
		},
	})

	if served, err = openWeb(ctx, options, pools, log); err != nil {
		return err
	}
	if served != nil {
		defer func() { err = errors.Join(err, served.close()) }()
		settings.PageURL = served.binding.pageURL
	}

	ctx, stop := context.WithCancel(ctx)
	var helpers sync.WaitGroup
	defer helpers.Wait()
	defer stop()
	hangUps := make(chan os.Signal, 1)
	signal.Notify(hangUps, syscall.SIGHUP)
	defer signal.Stop(hangUps)
	helpers.Go(func() { reloadOn(ctx, hangUps, pools) })
	helpers.Go(func() { logHeadWarnings(ctx, pools, log) })
	unwritten := log.Err
	if history != nil {
		defer history.Start(pools, func(damage string) {
			log.Record(grow.Event{Kind: grow.Noticed, Reason: eventlog.HistoryDamaged, Detail: damage})
		})()
		unwritten = func() error { return cmp.Or(log.Err(), history.Err()) }
	}
	if served != nil {
		if history != nil {
			served.page.Recall(ctx, history.Past)
		}
		helpers.Go(func() { served.serve(ctx) })
		watch(ctx, func() { served.page.Sample(ctx, pools) })
	}
	watch(ctx, func() { pools.SetAlert(grow.ReasonLogWriteFailed, unwritten()) })
	watch(ctx, func() { pools.SetAlert(grow.ReasonFileExposed, pools.Settings().CheckPermissions()) })
	if served != nil && served.contact != nil {
		watch(ctx, func() { pools.SetAlert(grow.ReasonAddressUnsaved, served.contact.save()) })
	}
	if options.Beside != nil {
		helpers.Go(func() { options.Beside(ctx, pools) })
	}
	return pools.Run(ctx, saved)
}

func openJournal(settings *config.Settings, console io.Writer, history *archive.Recorder) (*eventlog.Writer, error) {
	options := eventlog.Options{
		MaxBytes: settings.LogMaxBytes, Files: settings.LogFiles, Console: console, ConsoleFormat: settings.LogFormat,
	}
	if history != nil {
		options.Dir, options.MayRotate = settings.StateDir, history.HasReadLog
	}
	return eventlog.Open(options)
}

func reloadOn(ctx context.Context, signals <-chan os.Signal, pools *controller.Controller) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-signals:
			// The controller logs a refusal, and there is nobody else to tell.
			_ = pools.Reload()
		}
	}
}
