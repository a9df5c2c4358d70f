package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
)

const (
	// callLimit bounds every request, but of a watch only its start.
	callLimit = 30 * time.Second
	watchTime = 5 * time.Minute
	pageSize  = 500
)

// client has the few API groups that hpcpool uses. The generated clientset would link in all the others.
type client struct {
	core, policy, scheduling, coordination, authorization *rest.RESTClient
	namespace                                             string
	login                                                 *login
}

func newClient(access *rest.Config, namespace string) (*client, error) {
	scheme := runtime.NewScheme()
	err := errors.Join(corev1.AddToScheme(scheme), policyv1.AddToScheme(scheme), schedulingv1.AddToScheme(scheme),
		coordinationv1.AddToScheme(scheme), authorizationv1.AddToScheme(scheme))
	if err != nil {
		return nil, err
	}
	shared := rest.CopyConfig(access)
	// The number of calls under way is bounded instead of their rate.
	shared.QPS, shared.WarningHandler = -1, rest.NoWarnings{}
	shared.ContentType, shared.AcceptContentTypes = runtime.ContentTypeJSON, runtime.ContentTypeProtobuf+","+runtime.ContentTypeJSON
	shared.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	credentials := new(login)
	if err := credentials.set(access); err != nil {
		return nil, err
	}
	connections := &http.Client{Transport: credentials}
	forGroup := func(path string, version schema.GroupVersion) *rest.RESTClient {
		own := *shared
		own.APIPath, own.GroupVersion = path, &version
		group, fault := rest.RESTClientForConfigAndClient(&own, connections)
		err = cmp.Or(err, fault)
		return group
	}
	c := &client{
		core: forGroup("/api", corev1.SchemeGroupVersion), policy: forGroup("/apis", policyv1.SchemeGroupVersion),
		scheduling: forGroup("/apis", schedulingv1.SchemeGroupVersion), coordination: forGroup("/apis", coordinationv1.SchemeGroupVersion),
		authorization: forGroup("/apis", authorizationv1.SchemeGroupVersion), namespace: namespace, login: credentials,
	}
	return c, err
}

// do makes a request, and decodes the reply unless into is nil.
func do(ctx context.Context, request *rest.Request, into runtime.Object) error {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	result := request.Do(ctx)
	if into == nil {
		return result.Error()
	}
	return result.Into(into)
}

func (c *client) pods(verb string) *rest.Request {
	return c.core.Verb(verb).Namespace(c.namespace).Resource("pods")
}

func (c *client) budgets(verb string) *rest.Request {
	return c.policy.Verb(verb).Namespace(c.namespace).Resource("poddisruptionbudgets")
}

func (c *client) configMaps(verb string) *rest.Request {
	return c.core.Verb(verb).Namespace(c.namespace).Resource("configmaps")
}

func (c *client) leases(verb string) *rest.Request {
	return c.coordination.Verb(verb).Namespace(c.namespace).Resource("leases")
}

// deletePod cannot hit a later pod of the same name. Given a version, it does nothing to a pod that has changed since.
func (c *client) deletePod(ctx context.Context, pod *corev1.Pod, version *string) error {
	options := &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &pod.UID, ResourceVersion: version}}
	err := do(ctx, c.pods(http.MethodDelete).Name(pod.Name).Body(options), nil)
	if apierrors.IsConflict(err) {
		return nil
	}
	return unlessNotFound(err)
}

func unlessNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// list gives each object of a core resource in the whole cluster, and returns the version to watch from.
// It holds one page at a time, where an informer would hold every pod.
func (c *client) list(ctx context.Context, name string, each func(runtime.Object)) (version string, err error) {
	for next := ""; ; {
		request := c.core.Get().Resource(name).Param("limit", strconv.Itoa(pageSize))
		if next != "" {
			request.Param("continue", next)
		}
		page, err := request.Timeout(4 * callLimit).Do(ctx).Get()
		if err != nil {
			return "", err
		}
		place, err := meta.ListAccessor(page)
		if err == nil {
			err = meta.EachListItemWithAlloc(page, func(item runtime.Object) error { each(item); return nil })
		}
		if err != nil {
			return "", err
		}
		if next = place.GetContinue(); next == "" {
			return place.GetResourceVersion(), nil
		}
	}
}

// follow gives each change since a version, until ctx ends or changes may have been missed.
func (c *client) follow(ctx context.Context, name, version string, each func(object runtime.Object, deleted bool)) error {
	for {
		if err := c.watchOnce(ctx, name, &version, each); err != nil {
			return err
		}
	}
}

// watchOnce moves the version on, and returns nil if the watch can be resumed from there.
func (c *client) watchOnce(ctx context.Context, name string, version *string, each func(object runtime.Object, deleted bool)) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	unanswered := time.AfterFunc(callLimit, func() { cancel(fmt.Errorf("no answer within %s", callLimit)) })
	stream, err := c.core.Get().Resource(name).Param("watch", "true").Param("allowWatchBookmarks", "true").Param("resourceVersion", *version).
		Param("timeoutSeconds", fmt.Sprint(watchTime.Seconds())).Watch(ctx)
	if unanswered.Stop(); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	defer stream.Stop()
	// Not before, since the library spends seconds on tries that fail, and then returns an empty watch.
	began := time.Now()
	// A connection may die without a word.
	defer time.AfterFunc(watchTime+callLimit, stream.Stop).Stop()
	for event := range stream.ResultChan() {
		object, err := meta.Accessor(event.Object)
		if event.Type == watch.Error || err != nil {
			return apierrors.FromObject(event.Object)
		}
		if *version = object.GetResourceVersion(); event.Type != watch.Bookmark {
			each(event.Object, event.Type == watch.Deleted)
		}
	}
	// The server ends a sound watch now and then. The library shows a broken connection in the same way.
	if time.Since(began) < time.Second || ctx.Err() != nil {
		return cmp.Or(context.Cause(ctx), errors.New("the connection was closed"))
	}
	return nil
}
