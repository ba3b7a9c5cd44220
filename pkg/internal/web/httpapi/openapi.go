package httpapi

import (
	"fmt"
	"net/http"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/scalar"
	"github.com/lapse/lapse/pkg/internal/wire"
)

// param is a query parameter.
type param struct{ name, kind, description string }

// bodySpec is a request body's clean form, and its limit.
type bodySpec struct {
	shape    reflect.Type
	limit    int64
	optional bool
}

func body[Shape any]() bodySpec {
	return bodySpec{shape: reflect.TypeFor[Shape](), limit: wire.MaxBody}
}

func optionalBody[Shape any]() bodySpec {
	return bodySpec{reflect.TypeFor[Shape](), wire.MaxBody, true}
}

func batchBody[Member any]() bodySpec {
	return bodySpec{shape: reflect.TypeFor[[]Member](), limit: wire.MaxBatchBody}
}

func newSpec(version string) *huma.OpenAPI {
	schemas := huma.NewMapRegistry("#/components/schemas/", func(t reflect.Type, hint string) string {
		return strings.ReplaceAll(huma.DefaultSchemaNamer(t, hint), "View", "Order")
	})
	schemas.RegisterTypeAlias(reflect.TypeFor[scalar.Duration](), reflect.TypeFor[string]())
	// An enum refuses null unless it lists it, whatever the type allows.
	cancelType := schemas.Schema(reflect.TypeFor[order.View](), false, "").Properties["cancel_type"]
	cancelType.Enum = append(cancelType.Enum, nil)
	spec := &huma.OpenAPI{
		OpenAPI: "3.1.0",
		Info: &huma.Info{Title: "Lapse", Version: version, Description: "Orders that end when their time runs out. " +
			"The schemas show the clean form of each request; looser ones, such as ids as numbers, are accepted too."},
		Components: &huma.Components{
			Schemas:         schemas,
			SecuritySchemes: map[string]*huma.SecurityScheme{"key": {Type: "http", Scheme: "bearer"}},
		},
	}
	describe[Health](spec, route{pattern: "GET /healthz", id: "live", summary: "Whether the process runs"})
	describe[Health](spec, route{pattern: "GET /readyz", id: "ready", summary: "Whether it can serve", statuses: []int{200, 503}})
	return spec
}

var pathParam = regexp.MustCompile(`\{(\w+)\}`)

func describe[Reply any](spec *huma.OpenAPI, rt route) {
	content := func(mediaType string, t reflect.Type) map[string]*huma.MediaType {
		return map[string]*huma.MediaType{mediaType: {Schema: spec.Components.Schemas.Schema(t, true, rt.id)}}
	}
	op := &huma.Operation{OperationID: rt.id, Summary: rt.summary, Description: rt.description, Responses: map[string]*huma.Response{}}
	op.Method, op.Path, _ = strings.Cut(rt.pattern, " ")
	if rt.role != 0 {
		op.Tags = []string{strings.Split(op.Path, "/")[2]}
		op.Security = []map[string][]string{{"key": {}}}
		op.Description = strings.TrimSpace(fmt.Sprintf("%s Needs the role %s.", op.Description, rt.role))
		op.Responses["default"] = &huma.Response{Description: "A refusal", Content: content("application/problem+json", reflect.TypeFor[Problem]())}
	}
	add := func(in string, p param) {
		op.Parameters = append(op.Parameters, &huma.Param{
			Name: p.name, In: in, Required: in == "path", Description: p.description, Schema: &huma.Schema{Type: p.kind},
		})
	}
	for _, m := range pathParam.FindAllStringSubmatch(op.Path, -1) {
		add("path", param{name: m[1], kind: "string"})
	}
	for _, p := range rt.query {
		add("query", p)
	}
	if rt.idempotent {
		add("header", param{"Idempotency-Key", "string", "A repeat under the same key gets the first outcome."})
	}
	if rt.body.shape != nil {
		op.RequestBody = &huma.RequestBody{Required: !rt.body.optional, Content: content("application/json", rt.body.shape)}
	}
	if rt.statuses == nil {
		rt.statuses = []int{http.StatusOK}
	}
	for _, status := range rt.statuses {
		response := &huma.Response{Description: http.StatusText(status)}
		if status != http.StatusNoContent {
			response.Content = content("application/json", reflect.TypeFor[Reply]())
		}
		op.Responses[strconv.Itoa(status)] = response
	}
	spec.AddOperation(op)
}

// The request bodies, for the description only.
type (
	// Timing sets the timer of the status that a request enters.
	Timing struct {
		Timeout  string     `json:"timeout,omitempty" example:"30m" doc:"Such as 90s, 1h30m, 10d, PT30M, or never."`
		Deadline *time.Time `json:"deadline,omitempty" doc:"In place of timeout."`
	}
	// Occurrence dates a request.
	Occurrence struct {
		Timing
		OccurredAt *time.Time `json:"occurred_at,omitempty" doc:"What timeout counts from. The first receipt by default."`
	}
	// NewOrder creates an order.
	NewOrder struct {
		ID         string `json:"id,omitempty" maxLength:"128" doc:"Generated if missing."`
		Flow       string `json:"flow" example:"purchase"`
		CustomerID string `json:"customer_id,omitempty"`
		order.Details
		Occurrence
	}
	// ActionFields are what only an action has.
	ActionFields struct {
		DriverID  string `json:"driver_id,omitempty"`
		Exclusive bool   `json:"exclusive,omitempty" doc:"Refuse a driver who has another open ride."`
		By        string `json:"by,omitempty" enum:"CUSTOMER,DRIVER,OPERATOR"`
		Reason    string `json:"reason,omitempty"`
	}
	// ActionRequest goes with an action.
	ActionRequest struct {
		ActionFields
		Payment *order.Payment `json:"payment,omitempty"`
		Occurrence
	}
	// OrderPatch replaces the fields that it has.
	OrderPatch struct {
		Payment  *order.Payment    `json:"payment,omitempty"`
		Labels   map[string]string `json:"labels,omitempty"`
		Metadata map[string]any    `json:"metadata,omitempty"`
	}
	// UpstreamEvent is the body of a create or an action, with three more fields.
	UpstreamEvent struct {
		EventID     string `json:"event_id,omitempty"`
		OrderID     string `json:"order_id"`
		Action      string `json:"action" example:"create"`
		Flow        string `json:"flow,omitempty"`
		CustomerID  string `json:"customer_id,omitempty"`
		TraceParent string `json:"traceparent,omitempty" doc:"W3C trace context."`
		order.Details
		ActionFields
		Occurrence
	}
	// ImportedOrder is an open order from another system.
	ImportedOrder struct {
		NewOrder
		Status    string     `json:"status,omitempty" doc:"The flow's first by default."`
		DriverID  string     `json:"driver_id,omitempty"`
		CreatedAt *time.Time `json:"created_at,omitempty" doc:"In place of occurred_at."`
		ArrivedAt *time.Time `json:"arrived_at,omitempty" doc:"In place of occurred_at, for a driver who is waiting."`
	}
	// StockRequest sets a SKU's level.
	StockRequest struct {
		OnHand int64 `json:"on_hand" minimum:"0"`
	}
)
