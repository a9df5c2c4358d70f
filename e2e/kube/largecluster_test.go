//go:build linux

package kube

import (
	"encoding/binary"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hpcpool/hpcpool/internal/testing/testbin"
	"github.com/hpcpool/hpcpool/internal/testing/testkube"
)

const (
	largeNodes, largePods = 5000, 150_000
	daemonSets            = 5
	// Each kubelet reports every five minutes. Pods change as often in all.
	changeGap = 5 * time.Minute / largeNodes
)

// BenchmarkLargeCluster has a simulated API server, whose nodes are all in use and go on reporting.
func BenchmarkLargeCluster(b *testing.B) {
	r := newHeadRig(b, &testkube.Cluster{Program: testbin.Path(b)})
	api := &largeCluster{rig: r, encoder: r.codecs().EncoderForVersion(protobuf.NewSerializer(nil, nil), corev1.SchemeGroupVersion)}
	server := httptest.NewServer(api.routes())
	b.Cleanup(server.Close)
	r.set("--kubeconfig", r.write("kubeconfig", `{current-context: a, contexts: [{name: a, context: {cluster: a}}], clusters: [{name: a, cluster: {server: "`+server.URL+`"}}]}`))
	r.set("--poll-interval", "1s")
	r.set("--summary-interval", "1m")

	began, p := time.Now(), r.start("run")
	p.WaitLine(withReason("subscribed"))
	b.ReportMetric(time.Since(began).Seconds(), "s-to-connect")
	b.ReportMetric(r.shareOfCore(p), "%-core-at-rest")
	r.submit()
	p.WaitLine(withEvent("declined"), withReason("not-whole"))
	b.ReportMetric(r.shareOfCore(p), "%-core-job-waiting")
	b.ReportMetric(r.procNumber(p, "status", `VmHWM:\s+(\d+)`)/1024, "peak-MB")
	b.ReportMetric(float64(api.others.Load()), "other-requests")
	b.ReportMetric(0, "ns/op")
}

func (r *rig) shareOfCore(p *testbin.Process) (percent float64) {
	const span = 35 * time.Second
	// A tick is a hundredth of a second.
	ticks := func() float64 {
		return r.procNumber(p, "stat", `\) (?:\S+ ){11}(\d+)`) + r.procNumber(p, "stat", `\) (?:\S+ ){12}(\d+)`)
	}
	before := ticks()
	time.Sleep(span)
	return (ticks() - before) / span.Seconds()
}

func (r *rig) procNumber(p *testbin.Process, file, pattern string) float64 {
	r.Helper()
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", p.PID(), file))
	r.must(err)
	number, err := strconv.ParseFloat(string(regexp.MustCompile(pattern).FindSubmatch(text)[1]), 64)
	r.must(err)
	return number
}

func (r *rig) codecs() serializer.CodecFactory {
	r.Helper()
	scheme := runtime.NewScheme()
	r.must(corev1.AddToScheme(scheme))
	return serializer.NewCodecFactory(scheme)
}

// largeCluster makes up each object as it is asked for.
type largeCluster struct {
	rig     *rig
	encoder runtime.Encoder
	lease   atomic.Pointer[[]byte]
	others  atomic.Int64
}

func (c *largeCluster) routes() http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc("/", func(w http.ResponseWriter, request *http.Request) {
		c.others.Add(1)
		http.NotFound(w, request)
	})
	routes.HandleFunc("/apis/coordination.k8s.io/", c.serveLease)
	routes.HandleFunc("GET /api/v1/nodes", func(w http.ResponseWriter, request *http.Request) {
		if isWatch(request) {
			c.serveWatch(w, request, func(i int) runtime.Object { return new(c.node(i % largeNodes)) })
			return
		}
		list := new(corev1.NodeList)
		list.ListMeta, list.Items = page(request, largeNodes, c.node)
		c.serveList(w, list)
	})
	routes.HandleFunc("GET /api/v1/pods", func(w http.ResponseWriter, request *http.Request) {
		if isWatch(request) {
			c.serveWatch(w, request, func(i int) runtime.Object { return new(foreignPod(i * 997 % largePods)) })
			return
		}
		list := new(corev1.PodList)
		list.ListMeta, list.Items = page(request, largePods, foreignPod)
		c.serveList(w, list)
	})
	return routes
}

func page[Item any](request *http.Request, total int, item func(int) Item) (place metav1.ListMeta, items []Item) {
	// Either may be absent.
	from, _ := strconv.Atoi(request.FormValue("continue"))
	limit, _ := strconv.Atoi(request.FormValue("limit"))
	if place.ResourceVersion = "1"; limit > 0 && from+limit < total {
		total, place.Continue = from+limit, strconv.Itoa(from+limit)
	}
	for i := from; i < total; i++ {
		items = append(items, item(i))
	}
	return place, items
}

func (c *largeCluster) serveList(w http.ResponseWriter, list runtime.Object) {
	w.Header().Set("Content-Type", runtime.ContentTypeProtobuf)
	if err := c.encoder.Encode(list, w); err != nil {
		c.rig.Error(err)
	}
}

func (c *largeCluster) serveWatch(w http.ResponseWriter, request *http.Request, object func(int) runtime.Object) {
	w.Header().Set("Content-Type", runtime.ContentTypeProtobuf+";stream=watch")
	changes := time.Tick(changeGap)
	for i := 0; http.NewResponseController(w).Flush() == nil; i++ {
		select {
		case <-request.Context().Done():
			return
		case <-changes:
		}
		event := metav1.WatchEvent{Type: "MODIFIED", Object: runtime.RawExtension{Raw: []byte(runtime.EncodeOrDie(c.encoder, object(i)))}}
		frame, err := event.Marshal()
		if err != nil {
			c.rig.Error(err)
		}
		_, _ = w.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(frame))), frame...)) // The flush fails too.
	}
}

func (c *largeCluster) serveLease(w http.ResponseWriter, request *http.Request) {
	if body, err := io.ReadAll(request.Body); err == nil && len(body) > 0 {
		c.lease.Store(&body)
	}
	if c.lease.Load() == nil {
		http.NotFound(w, request)
		return
	}
	w.Header().Set("Content-Type", runtime.ContentTypeJSON)
	_, _ = w.Write(*c.lease.Load()) // The controller may hang up.
}

func amounts(cpu, memory string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
}

// managedFields are much of a real object's bulk.
var managedFields = []metav1.ManagedFieldsEntry{{Manager: "kubelet", FieldsV1: &metav1.FieldsV1{Raw: []byte(`{"f:status":"` + strings.Repeat("x", 2500) + `"}`)}}}

func largeNodeName(i int) string { return fmt.Sprintf("node-%04d", i) }

func (c *largeCluster) node(i int) corev1.Node {
	name := largeNodeName(i)
	node := corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name: name, UID: types.UID(name), ManagedFields: managedFields,
			Labels: map[string]string{"site": c.rig.namespace, corev1.LabelHostname: name, corev1.LabelOSStable: "linux"},
		},
		Status: corev1.NodeStatus{
			Capacity: amounts("64", "256Gi"), Allocatable: amounts("63", "250Gi"),
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastHeartbeatTime: metav1.Now()}},
		},
	}
	for n := range 20 {
		node.Labels[fmt.Sprint("example.com/label-", n)] = "some-value"
		node.Status.Images = append(node.Status.Images, corev1.ContainerImage{Names: []string{fmt.Sprintf("example.com/image@sha256:%064d", n)}})
	}
	return node
}

func foreignPod(i int) corev1.Pod {
	pod := corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name: fmt.Sprint("pod-", i), Namespace: fmt.Sprint("team-", i%100), UID: types.UID(fmt.Sprintf("%036d", i)), ManagedFields: managedFields,
			Labels:          map[string]string{"app": "web", "tier": "front"},
			OwnerReferences: []metav1.OwnerReference{{Kind: "ReplicaSet", Name: "web", Controller: new(true)}},
		},
		Spec: corev1.PodSpec{NodeName: largeNodeName(i % largeNodes), Containers: []corev1.Container{{
			Name: "web", Image: "example.com/web:1", Resources: corev1.ResourceRequirements{Requests: amounts("250m", "512Mi"), Limits: amounts("1", "1Gi")},
		}}},
		Status: corev1.PodStatus{Phase: corev1.PodRunning, Conditions: make([]corev1.PodCondition, 5), ContainerStatuses: []corev1.ContainerStatus{{Name: "web"}}},
	}
	for n := range 10 {
		pod.Spec.Containers[0].Env = append(pod.Spec.Containers[0].Env, corev1.EnvVar{Name: fmt.Sprint("SETTING_", n), Value: "some-value"})
	}
	if i/largeNodes < daemonSets {
		pod.OwnerReferences[0].Kind, pod.Labels["pod-template-generation"] = "DaemonSet", "1"
	}
	return pod
}
