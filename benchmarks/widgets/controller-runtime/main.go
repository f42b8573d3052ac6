// The benchmark's job on controller-runtime: keep one widget in the store for each Widget.
// The benchmark uses only the flag -report. The others are for the explorer's example.
package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/record"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

const finalizer = "example.tenure.dev/widget"

var (
	storeURL     = flag.String("store", os.Getenv("STORE"), "The store's URL.")
	probeAddress = flag.String("health-probe-bind-address", "0", "Where to serve probes.")
	webhookPort  = flag.Int("webhook-port", 0, "Serve the validating webhook on this port.")
	leaderElect  = flag.Bool("leader-elect", false, "Reconcile only while holding a Lease.")
	report       = flag.Bool("report", false, "Write a Ready condition, and log and record each write to the store.")
	trustStatus  = flag.Bool("trust-status", false, "A planted fault: delete only a widget that the status names.")
)

type Stored struct {
	ID   string `json:"id"`
	Size int    `json:"size"`
}

type Widget struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              struct {
		Size int `json:"size"`
	} `json:"spec"`
	Status struct {
		Widget             Stored             `json:"widget,omitzero"`
		ObservedGeneration int64              `json:"observedGeneration,omitzero"`
		Conditions         []metav1.Condition `json:"conditions,omitzero"`
	} `json:"status,omitzero"`
}

func (w *Widget) DeepCopyObject() runtime.Object {
	out := *w
	w.ObjectMeta.DeepCopyInto(&out.ObjectMeta)
	out.Status.Conditions = slices.Clone(w.Status.Conditions)
	return &out
}

type WidgetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Widget `json:"items"`
}

func (l *WidgetList) DeepCopyObject() runtime.Object {
	out := *l
	out.Items = make([]Widget, len(l.Items))
	for i := range l.Items {
		out.Items[i] = *l.Items[i].DeepCopyObject().(*Widget)
	}
	return &out
}

type reconciler struct {
	client.Client
	store  string
	http   *http.Client
	events record.EventRecorder
}

func (r *reconciler) note(ctx context.Context, widget *Widget, reason, id string) {
	if *report {
		ctrl.LoggerFrom(ctx).Info(reason, "id", id)
		r.events.Event(widget, "Normal", reason, "id "+id)
	}
}

func (r *reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	widget := &Widget{}
	if err := r.Get(ctx, request.NamespacedName, widget); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if widget.DeletionTimestamp != nil {
		return ctrl.Result{}, r.remove(ctx, widget)
	}
	return ctrl.Result{}, r.ensure(ctx, widget)
}

func (r *reconciler) ensure(ctx context.Context, widget *Widget) error {
	if patch := guarded(widget); controllerutil.AddFinalizer(widget, finalizer) {
		if err := r.Patch(ctx, widget, patch); err != nil {
			return err
		}
	}
	found, err := r.find(ctx, widget)
	if err != nil {
		return err
	}
	stored := Stored{Size: widget.Spec.Size}
	if len(found) == 0 {
		err = r.call(ctx, "POST", "/widgets", map[string]any{"tag": tag(widget), "size": stored.Size}, &stored)
		if err == nil {
			r.note(ctx, widget, "Created", stored.ID)
		}
	} else if stored.ID = found[0].ID; stored != found[0] {
		err = r.call(ctx, "PATCH", "/widgets/"+stored.ID, stored, nil)
	}
	if err != nil || widget.Status.Widget == stored {
		return err
	}
	patch := client.MergeFrom(widget.DeepCopyObject().(*Widget))
	widget.Status.Widget = stored
	if *report {
		widget.Status.ObservedGeneration = widget.Generation
		ready := metav1.Condition{Type: "Ready", Status: "True", Reason: "Ready", ObservedGeneration: widget.Generation}
		meta.SetStatusCondition(&widget.Status.Conditions, ready)
	}
	return r.Status().Patch(ctx, widget, patch)
}

func (r *reconciler) remove(ctx context.Context, widget *Widget) error {
	patch := guarded(widget)
	if !controllerutil.RemoveFinalizer(widget, finalizer) {
		return nil
	}
	found, err := r.find(ctx, widget)
	if err != nil {
		return err
	}
	for _, stored := range found {
		if *trustStatus && stored.ID != widget.Status.Widget.ID {
			continue
		}
		if err := r.call(ctx, "DELETE", "/widgets/"+stored.ID, nil, nil); err != nil {
			return err
		}
		r.note(ctx, widget, "Deleted", stored.ID)
	}
	return client.IgnoreNotFound(r.Patch(ctx, widget, patch))
}

func (r *reconciler) find(ctx context.Context, widget *Widget) (found []Stored, err error) {
	err = r.call(ctx, "GET", "/widgets?tag="+tag(widget), nil, &found)
	return found, err
}

func (r *reconciler) call(ctx context.Context, method, path string, body, reply any) error {
	var data bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&data).Encode(body); err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, r.store+path, &data)
	if err != nil {
		return err
	}
	response, err := r.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= 300 {
		err = fmt.Errorf("the store answered %s", response.Status)
	}
	if err != nil || reply == nil {
		return err
	}
	return json.Unmarshal(content, reply)
}

func guarded(widget *Widget) client.Patch {
	return client.MergeFromWithOptions(widget.DeepCopyObject().(*Widget), client.MergeFromWithOptimisticLock{})
}

func tag(widget *Widget) string {
	return widget.Namespace + "." + widget.Name
}

func validate(_ context.Context, request admission.Request) admission.Response {
	var widget Widget
	if err := json.Unmarshal(request.Object.Raw, &widget); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	if widget.Spec.Size < 1 {
		return admission.Denied("spec.size must be at least 1")
	}
	return admission.Allowed("")
}

func run() error {
	workers, err := strconv.Atoi(cmp.Or(os.Getenv("WORKERS"), "1"))
	if err != nil {
		return err
	}
	scheme, version := runtime.NewScheme(), schema.GroupVersion{Group: "example.tenure.dev", Version: "v1"}
	scheme.AddKnownTypes(version, &Widget{}, &WidgetList{})
	metav1.AddToGroupVersion(scheme, version)
	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		Scheme:  scheme,
		Metrics: metrics.Options{BindAddress: "0"},

		HealthProbeBindAddress: *probeAddress,
		LeaderElection:         *leaderElect,
		LeaderElectionID:       "widgets.example.tenure.dev",
		WebhookServer:          webhook.NewServer(webhook.Options{Host: "127.0.0.1", Port: *webhookPort}),

		Cache: cache.Options{
			DefaultNamespaces: map[string]cache.Config{os.Getenv("NAMESPACE"): {}},
			DefaultTransform:  cache.TransformStripManagedFields(),
		},
	})
	if err != nil {
		return err
	}
	if *webhookPort != 0 {
		manager.GetWebhookServer().Register("/validate", &admission.Webhook{Handler: admission.HandlerFunc(validate)})
	}
	store := &http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{MaxIdleConnsPerHost: workers}}
	err = ctrl.NewControllerManagedBy(manager).
		For(&Widget{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WithOptions(controller.Options{MaxConcurrentReconciles: workers}).
		Complete(&reconciler{manager.GetClient(), *storeURL, store, manager.GetEventRecorderFor("widgets")})
	if err != nil {
		return err
	}
	return manager.Start(ctrl.SetupSignalHandler())
}

func main() {
	flag.Parse()
	ctrl.SetLogger(zap.New())
	if err := run(); err != nil {
		ctrl.Log.Error(err, "stopped")
		os.Exit(1)
	}
}
