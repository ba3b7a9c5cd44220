package rabbitmq

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Header returns a header as text, or "" if there is none.
func (e envelope) Header(name string) string { return text(e.raw.Headers[name]) }

// Headers returns the headers, and the properties that are set, as one JSON object that PostgreSQL accepts.
// A property whose name a header has taken is listed as "property.<name>".
func (e envelope) Headers() []byte {
	raw := e.raw
	object := jsonObject(raw.Headers)
	set := func(name string, value any) {
		if _, ok := object[name]; ok {
			name = "property." + name
		}
		object[name] = jsonValue(value)
	}
	for name, value := range map[string]string{
		"content_type":     raw.ContentType,
		"content_encoding": raw.ContentEncoding,
		"correlation_id":   raw.CorrelationId,
		"reply_to":         raw.ReplyTo,
		"expiration":       raw.Expiration,
		"message_id":       raw.MessageId,
		"type":             raw.Type,
		"user_id":          raw.UserId,
		"app_id":           raw.AppId,
	} {
		if value != "" {
			set(name, value)
		}
	}
	if raw.DeliveryMode != 0 {
		set("delivery_mode", raw.DeliveryMode)
	}
	if raw.Priority != 0 {
		set("priority", raw.Priority)
	}
	if !raw.Timestamp.IsZero() {
		set("timestamp", raw.Timestamp)
	}
	encoded, err := json.Marshal(object)
	if err != nil {
		return []byte("{}")
	}
	return encoded
}

func jsonObject(table amqp.Table) map[string]any {
	object := make(map[string]any, len(table))
	for name, value := range table {
		object[withoutNUL(name)] = jsonValue(value)
	}
	return object
}

// jsonValue turns into text the AMQP values that JSON has no form for.
func jsonValue(value any) any {
	switch v := value.(type) {
	case amqp.Table:
		return jsonObject(v)
	case []any:
		list := make([]any, len(v))
		for i, item := range v {
			list[i] = jsonValue(item)
		}
		return list
	case string, []byte, time.Time, amqp.Decimal:
		return withoutNUL(text(v))
	case float32:
		if !isFinite(float64(v)) {
			return text(v)
		}
	case float64:
		if !isFinite(v) {
			return text(v)
		}
	}
	return value
}

func isFinite(f float64) bool { return !math.IsNaN(f) && !math.IsInf(f, 0) }

func withoutNUL(s string) string { return strings.ReplaceAll(s, "\x00", "\uFFFD") }

func text(value any) string {
	switch v := value.(type) {
	case nil:
		return ""
	case string:
		return v
	case []byte:
		return string(v)
	case time.Time:
		return v.UTC().Format(time.RFC3339)
	case amqp.Decimal:
		return strconv.FormatFloat(float64(v.Value)/math.Pow10(int(v.Scale)), 'f', int(v.Scale), 64)
	default:
		return fmt.Sprint(v)
	}
}
