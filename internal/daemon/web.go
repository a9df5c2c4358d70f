package daemon

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/controller"
	"github.com/hpcpool/hpcpool/internal/eventlog"
	"github.com/hpcpool/hpcpool/internal/web/api"
	"github.com/hpcpool/hpcpool/internal/web/metrics"
	"github.com/hpcpool/hpcpool/internal/web/page"
)

// web is all that is served at --listen.
type web struct {
	binding *binding
	server  *api.Server
	page    *page.Page
	metrics *metrics.Metrics
	log     *eventlog.Writer
	// contact is nil for a dry run.
	contact  *contact
	refusals refusals
}

// openWeb returns nil if nothing is to be served. The state directory must be locked.
func openWeb(ctx context.Context, options Options, pools *controller.Controller, log *eventlog.Writer) (*web, error) {
	settings := options.Settings
	w := &web{log: log}
	if !settings.Policy.DryRun {
		// A controller that was killed has left its address behind. One that stays is replaced below.
		_ = api.Withdraw(settings.StateDir)
	}
	opened, warning, err := openBinding(ctx, pools.Settings, settings.Policy.DryRun || options.Teardown != nil)
	if warning != "" {
		w.notice(grow.ReasonConfigWarning, warning)
	}
	if w.binding = opened; opened == nil {
		return nil, err
	}

	w.refusals.report = func(detail string) { w.notice(grow.ReasonTokenRefused, detail) }
	served := api.Options{
		Controller: pools, Version: options.Version, Lender: settings.LenderTitle, DryRun: settings.Policy.DryRun,
		Public: opened.public, HostName: opened.host, Refused: w.refusals.add, Record: w.record,
	}
	if !settings.Policy.DryRun {
		w.contact = &contact{stateDir: settings.StateDir, url: opened.localURL, inForce: pools.Settings}
		if err := api.CheckTokens(settings.TokenFiles()); err != nil {
			return nil, errors.Join(err, w.close())
		}
		// The next save reports a failure.
		_ = w.contact.save()
		served.Token, served.ReadToken = w.contact.token, w.contact.readToken
	}
	w.server = api.NewServer(served)
	w.page, w.metrics = page.New(), metrics.New(options.Version, w.server.Status, pools.Settings)
	w.server.Mount(w.page.Handler(), "/{$}", "/assets/", "/api/v1/history")
	w.server.Mount(w.metrics.Handler(), "/metrics")

	w.notice(grow.ReasonListening, "the page and API are at "+opened.pageURL)
	if options.Serving != nil {
		options.Serving(opened.pageURL)
	}
	return w, nil
}

func (w *web) observe(plan grow.Plan) {
	w.server.Observe(plan.Events)
	w.page.Observe(plan.Events)
	w.metrics.Observe(plan)
}

// serve returns when ctx ends. Its failure is no reason to stop looking after the nodes.
func (w *web) serve(ctx context.Context) {
	if err := w.server.Serve(ctx, w.binding.listener); err != nil {
		w.notice(grow.ReasonConfigWarning, fmt.Sprintf("the page and API at %s have stopped until a restart: %v", w.binding.pageURL, err))
	}
}

func (w *web) close() error {
	// The server has closed it already, if it ran.
	_ = w.binding.listener.Close()
	w.refusals.flush()
	if w.contact == nil {
		return nil
	}
	return w.contact.withdraw()
}

func (w *web) notice(why heartbeat.Reason, detail string) {
	w.record(grow.Event{Time: time.Now(), Kind: grow.Noticed, Reason: why, Detail: detail})
}

func (w *web) record(event grow.Event) {
	w.log.Record(event)
	if w.server != nil {
		w.observe(grow.Plan{Events: []grow.Event{event}})
	}
}
