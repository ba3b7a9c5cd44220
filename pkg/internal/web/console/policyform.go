package console

import (
	"cmp"
	"errors"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/lapse/lapse/pkg/internal/money"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/scalar"
	"github.com/lapse/lapse/pkg/internal/wire"
)

type fieldGroup struct {
	Title, About string
	Fields       []field
}

const unset = "As the flow has it"

// policyGroups are the policy's form. Its fields have the names that refusals use.
var policyGroups = []fieldGroup{
	{"Policy", "", []field{
		{Name: "name", Label: "Name"},
		{Name: "flow", Label: "Flow"},
		{Name: "status", Label: "Status"},
		{Name: "priority", Label: "Priority", Hint: "Where several match, the highest wins", Example: "0"},
	}},
	{"Which orders", "An order must fit everything that you fill in.", []field{
		{Name: "match.sku", Label: "SKU"},
		{Name: "match.category", Label: "Category"},
		{
			Name:    "match.customer_tag",
			Label:   "Customer",
			Choices: []choice{{"", "Anyone"}, {order.FrequentNoShow, "Often does not show up"}},
		},
		{Name: "valid_from", Label: "From", Example: "2027-06-18"},
		{Name: "valid_until", Label: "Until", Example: "2027-06-20 18:00"},
		{Name: "match.labels", Label: "Labels", Hint: "One name=value to a line", Lines: true},
	}},
	{"Timeout", "What you leave empty comes from the next policy that matches, and last from the flow.", []field{
		{Name: "timeout", Label: "Timeout", Example: "30 min"},
		{Name: "calendar", Label: "Counted in"},
		{
			Name:    "reminders",
			Label:   "Remind before",
			Hint:    "Separate several with commas, or write none",
			Example: "1 day, 1 h",
		},
		{Name: "on_timeout", Label: "When time is up", Choices: []choice{
			{"", unset}, {order.OnTimeoutClose, "End the order"},
			{order.OnTimeoutAlert, "Leave it for a person"}, {order.OnTimeoutExtend, "Give more time first"},
		}},
		{Name: "extend_by", Label: "How much more"},
		{Name: "max_extensions", Label: "How many times", Example: "1"},
		{
			Name:  "on_late_payment",
			Label: "If paid too late",
			Choices: []choice{
				{"", unset}, {order.OnLateRefund, "Refund"}, {order.OnLateReactivate, "Take it, if stock is left"},
			},
		},
	}},
	{"Rides", "For the status in which a driver waits.", []field{
		{Name: "free_wait", Label: "Free wait", Example: "3 min"},
		{Name: "currency", Label: "Currency", Hint: "Empty is that of the flow's recent orders", Example: "USD"},
		{Name: "wait_fee_per_minute", Label: "Waiting fee a minute"},
		{Name: "cancel_fee", Label: "Cancel fee"},
		{Name: "no_show_fee", Label: "No-show fee"},
		{Name: "compensation", Label: "Driver's compensation"},
	}},
}

func durationsOf(p *order.Policy) map[string]**scalar.Duration {
	return map[string]**scalar.Duration{"timeout": &p.Timeout, "extend_by": &p.ExtendBy, "free_wait": &p.FreeWait}
}

func feesOf(p *order.Policy) map[string]**int64 {
	return map[string]**int64{
		"wait_fee_per_minute": &p.WaitFeePerMinute,
		"cancel_fee":          &p.CancelFee,
		"no_show_fee":         &p.NoShowFee,
		"compensation":        &p.Compensation,
	}
}

func textsOf(p *order.Policy) map[string]*string {
	return map[string]*string{
		"name":               &p.Name,
		"flow":               &p.Flow,
		"status":             &p.Status,
		"match.sku":          &p.Match.SKU,
		"match.category":     &p.Match.Category,
		"match.customer_tag": &p.Match.CustomerTag,
		"calendar":           &p.Calendar,
		"on_timeout":         &p.OnTimeout,
		"on_late_payment":    &p.OnLatePayment,
		"currency":           &p.Currency,
	}
}

// policyValues fills the form from a stored policy.
func (c *Console) policyValues(p order.Policy) url.Values {
	values := url.Values{"priority": {decimal(p.Priority)}}
	for name, text := range textsOf(&p) {
		values.Set(name, *text)
	}
	for name, d := range durationsOf(&p) {
		if *d != nil {
			values.Set(name, exactDuration(**d))
		}
	}
	for name, fee := range feesOf(&p) {
		if *fee != nil {
			values.Set(name, money.Decimal(**fee, p.Currency))
		}
	}
	for name, t := range map[string]time.Time{"valid_from": p.ValidFrom, "valid_until": p.ValidUntil} {
		if !t.IsZero() {
			values.Set(name, timeText(t.In(c.zone())))
		}
	}
	if p.MaxExtensions != nil {
		values.Set("max_extensions", decimal(*p.MaxExtensions))
	}
	var labels, reminders []string
	for _, name := range slices.Sorted(maps.Keys(p.Match.Labels)) {
		labels = append(labels, name+"="+p.Match.Labels[name])
	}
	for _, d := range append(slices.Clone(p.Reminders), *cmp.Or(p.RemindBefore, new(scalar.Duration))) {
		if d > 0 && d != scalar.Never {
			reminders = append(reminders, exactDuration(d))
		}
	}
	if reminders == nil && (p.Reminders != nil || p.RemindBefore != nil) {
		reminders = []string{"none"}
	}
	values.Set("match.labels", strings.Join(labels, "\n"))
	values.Set("reminders", strings.Join(reminders, ", "))
	return values
}

// shownValue is a field's value for a reader.
func shownValue(f field, values url.Values) string {
	text := values.Get(f.Name)
	switch i := slices.IndexFunc(f.Choices, func(c choice) bool { return c.Value == text }); {
	case text == "" || f.Name == "currency":
		return ""
	case i >= 0:
		return f.Choices[i].Text
	case feesOf(new(order.Policy))[f.Name] != nil:
		return text + " " + cmp.Or(values.Get("currency"), "(smallest units)")
	}
	return strings.ReplaceAll(text, "\n", ", ")
}

// policyChanges describes what a save or a delete changed. Either policy may be nil.
func (c *Console) policyChanges(was, is *order.Policy) (fs facts) {
	var before, after url.Values
	if was != nil {
		before = c.policyValues(*was)
	}
	if is != nil {
		after = c.policyValues(*is)
	}
	for _, group := range policyGroups {
		for _, f := range group.Fields {
			switch old, now := shownValue(f, before), shownValue(f, after); {
			case old == now || f.Name == "name":
			case was == nil || is == nil:
				fs.add(f.Label, old+now)
			default:
				fs.add(f.Label, cmp.Or(old, "not set")+" → "+cmp.Or(now, "not set"))
			}
		}
	}
	return fs
}

// twoLabels matches a value that holds a second name=value, as when two labels are typed on one line.
var twoLabels = regexp.MustCompile(`[,;，；]\s*[^\s=]+\s*=`)

func (f *form) labels(name string) (labels map[string]string) {
	for line := range strings.Lines(f.text(name)) {
		key, value, found := strings.Cut(line, "=")
		key = strings.TrimSpace(key)
		value = strings.TrimSpace(value)
		switch _, twice := labels[key]; {
		case key == "" && !found:
		case !found || wire.CheckID("", key) != nil || twoLabels.MatchString(value):
			f.mistake(name, "write one name=value to a line, such as city=Oslo")
		case twice:
			f.mistake(name, key+" is here twice, and an order has one value for it")
		case labels == nil:
			labels = map[string]string{key: value}
		default:
			labels[key] = value
		}
	}
	return labels
}

func (f *form) reminders(name string) (all []scalar.Duration) {
	text := normalizeTyped(f.text(name))
	if strings.EqualFold(text, "none") {
		return []scalar.Duration{}
	}
	for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
		d, err := readDuration(part)
		if err != nil {
			f.mistake(name, err.Error())
			return nil
		}
		all = append(all, d)
	}
	return all
}

// readPolicy reads a policy from its form, and notes every mistake in the form.
func (c *Console) readPolicy(v *visit) (p order.Policy) {
	f := v.form
	for name, text := range textsOf(&p) {
		*text = f.text(name)
		if *text != "" && wire.CheckID(name, *text) != nil {
			f.mistake(name, "this is too long, or has a character that is not text")
		}
	}
	f.required("name")
	for name, d := range durationsOf(&p) {
		*d = f.duration(name)
	}
	p.Priority = *cmp.Or(f.whole("priority"), new(int64))
	p.MaxExtensions = f.whole("max_extensions")
	p.ValidFrom = f.time("valid_from", start)
	p.ValidUntil = f.time("valid_until", end)
	p.Match.Labels = f.labels("match.labels")
	p.Reminders = f.reminders("reminders")
	if len(p.Reminders) == 1 {
		p.RemindBefore = &p.Reminders[0]
		p.Reminders = nil
	}
	c.readFees(v, &p)
	if !p.ValidUntil.IsZero() && !p.ValidUntil.After(p.ValidFrom) {
		f.mistake("valid_until", "this must be later than the start")
	}
	if p.OnTimeout == order.OnTimeoutExtend && p.ExtendBy == nil {
		f.mistake("extend_by", "say how much more time to give")
	}
	problems := []error{p.Check(c.Operator.Flows())}
	if problems[0] == nil {
		for _, ignored := range p.Warnings(c.Operator.Flows()) {
			problems = append(problems, ignored)
		}
	}
	for _, problem := range problems {
		if e, ok := errors.AsType[*order.Error](problem); ok {
			f.mistake(cmp.Or(e.Field, "flow"), strings.Replace("this "+e.Message, "this flow ", "the flow ", 1))
		}
	}
	return p
}

// readFees needs a currency, since that says where the decimal point goes.
func (c *Console) readFees(v *visit, p *order.Policy) {
	f := v.form
	if len(f.only(slices.Collect(maps.Keys(feesOf(p)))...)) == 0 {
		p.Currency = ""
		return
	}
	if p.Currency == "" {
		p.Currency = c.Operator.UsualCurrency(v.Context(), p.Flow)
	}
	p.Currency = money.Code(p.Currency)
	if p.Currency == "" && v.Form.Get("was") == "" {
		f.mistake("currency", "say which currency the fees are in, such as USD")
		return
	}
	for name, fee := range feesOf(p) {
		*fee = f.money(name, p.Currency)
	}
}

// termLabels gives the form's words for some terms.
func termLabels(terms []string) string {
	var labels []string
	for _, group := range policyGroups {
		for _, f := range group.Fields {
			if slices.Contains(terms, f.Name) || f.Name == "reminders" && slices.Contains(terms, "remind_before") {
				labels = append(labels, f.Label)
			}
		}
	}
	return strings.Join(labels, ", ")
}
