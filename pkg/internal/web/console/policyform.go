package console

import (
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/scalar"
)

// A field is named as in a policy's JSON, so that an error finds its input.
type field struct {
	Name, Label, Hint string
	Choices           []string
}

type fieldGroup struct {
	Title  string
	Fields []field
}

func policyFields(flows *order.Flows) []fieldGroup {
	timed := []string{""}
	for _, flow := range flows.All() {
		for _, t := range flow.Timeouts {
			if !slices.Contains(timed, t.Status) {
				timed = append(timed, t.Status)
			}
		}
	}
	return []fieldGroup{
		{"Where it applies", []field{
			{"name", "Name", "", nil},
			{"flow", "Flow", "", flows.Names()},
			{"status", "Status", "Empty is the flow's first timeout", timed},
			{"priority", "Priority", "The highest wins", nil},
			{"valid_from", "Valid from", "Such as 2027-06-18 00:00:00", nil},
			{"valid_until", "Valid until", "", nil},
		}},
		{"Orders that match", []field{
			{"match.sku", "SKU", "", nil},
			{"match.category", "Category", "", nil},
			{"match.customer_tag", "Customer tag", "", []string{"", order.FrequentNoShow}},
			{"match.labels", "Labels", "One name=value to a line", nil},
		}},
		{"Terms", []field{
			{"timeout", "Timeout", "Such as 90s, 30m, 10d or never", nil},
			{"remind_before", "Remind before", "", nil},
			{"on_timeout", "On timeout", "", []string{"", order.OnTimeoutClose, order.OnTimeoutAlert, order.OnTimeoutExtend}},
			{"on_late_payment", "On late payment", "", []string{"", order.OnLateRefund, order.OnLateReactivate}},
			{"extend_by", "Extend by", "Needed for extend", nil},
			{"max_extensions", "Most extensions", "", nil},
		}},
		{"Rides", []field{
			{"free_wait", "Free wait", "", nil},
			{"wait_fee_per_minute", "Waiting fee a minute", "In minor units, like the next two", nil},
			{"cancel_fee", "Cancel fee", "", nil},
			{"compensation", "Driver's compensation", "", nil},
		}},
	}
}

// policyValues fills the form from a stored policy.
func policyValues(p order.Policy, zone *time.Location) url.Values {
	values := url.Values{
		"name": {p.Name}, "flow": {p.Flow}, "status": {p.Status}, "priority": {decimal(p.Priority)},
		"match.sku": {p.Match.SKU}, "match.category": {p.Match.Category}, "match.customer_tag": {p.Match.CustomerTag},
		"match.labels": {labelsText(p.Match.Labels)}, "on_timeout": {p.OnTimeout}, "on_late_payment": {p.OnLatePayment},
	}
	for name, t := range map[string]time.Time{"valid_from": p.ValidFrom, "valid_until": p.ValidUntil} {
		if !t.IsZero() {
			values.Set(name, t.In(zone).Format(time.RFC3339Nano))
		}
	}
	for name, d := range map[string]*scalar.Duration{
		"timeout": p.Timeout, "remind_before": p.RemindBefore, "extend_by": p.ExtendBy, "free_wait": p.FreeWait,
	} {
		if d != nil {
			values.Set(name, d.String())
		}
	}
	for name, n := range map[string]*int64{
		"max_extensions": p.MaxExtensions, "wait_fee_per_minute": p.WaitFeePerMinute, "cancel_fee": p.CancelFee, "compensation": p.Compensation,
	} {
		if n != nil {
			values.Set(name, decimal(*n))
		}
	}
	return values
}

// policyJSON turns the form into the body that the API takes, so that both are read alike.
func policyJSON(groups []fieldGroup, form url.Values) ([]byte, error) {
	body, match := map[string]json.RawMessage{}, map[string]json.RawMessage{}
	for _, group := range groups {
		for _, f := range group.Fields {
			text := strings.TrimSpace(form.Get(f.Name))
			if text == "" || f.Name == "name" {
				continue
			}
			switch name, inMatch := strings.CutPrefix(f.Name, "match."); {
			case name == "labels":
				labels, err := readLabels(text)
				if err != nil {
					return nil, err
				}
				match[name] = toJSON(labels)
			case inMatch:
				match[name] = toJSON(text)
			default:
				body[name] = toJSON(text)
			}
		}
	}
	body["match"] = toJSON(match)
	return toJSON(body), nil
}

func toJSON[Value string | map[string]string | map[string]json.RawMessage](value Value) json.RawMessage {
	text, _ := json.Marshal(value) // none of these types can fail
	return text
}

// labelsText writes name=value lines, or JSON for labels that such lines would change.
func labelsText(labels map[string]string) string {
	text := strings.Join(labelPairs(labels), "\n")
	if back, err := readLabels(text); err != nil || !maps.Equal(back, labels) {
		return string(toJSON(labels))
	}
	return text
}

func labelPairs(labels map[string]string) (pairs []string) {
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		pairs = append(pairs, name+"="+labels[name])
	}
	return pairs
}

func readLabels(text string) (map[string]string, error) {
	labels := map[string]string{}
	if strings.HasPrefix(text, "{") {
		if json.Unmarshal([]byte(text), &labels) != nil {
			return nil, order.Invalidf("match.labels", "starts like JSON, but is not an object of strings")
		}
		return labels, nil
	}
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		name, value, found := strings.Cut(line, "=")
		name = strings.TrimSpace(name)
		if _, twice := labels[name]; twice {
			return nil, order.Invalidf("match.labels", "%.40q is given more than once", name)
		} else if !found {
			return nil, order.Invalidf("match.labels", "%.40q is not name=value", line)
		}
		labels[name] = strings.TrimSpace(value)
	}
	return labels, nil
}

// matches puts a policy's conditions in words.
func matches(m order.Match) (words []string) {
	for _, condition := range [][2]string{{"SKU ", m.SKU}, {"category ", m.Category}, {"customers tagged ", m.CustomerTag}} {
		if condition[1] != "" {
			words = append(words, condition[0]+condition[1])
		}
	}
	if words = append(words, labelPairs(m.Labels)...); len(words) == 0 {
		return []string{"every order"}
	}
	return words
}
