package console

import (
	"errors"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/zap"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/engine"
	"github.com/lapse/lapse/pkg/internal/metrics"
	"github.com/lapse/lapse/pkg/internal/operator"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/scalar"
	"github.com/lapse/lapse/pkg/internal/wire"
)

func TestEveryTemplateParses(t *testing.T) {
	for name, page := range new(Console).parsePages() {
		if page.Lookup("title") == nil || page.Lookup("main") == nil {
			t.Errorf("%s lacks a title or a main part", name)
		}
	}
}

func TestValuesReadWell(t *testing.T) {
	for _, c := range [][2]string{
		{count(999), "999"}, {count(1234567), "1,234,567"}, {grouped(-123456), "-123,456"},
		{roughDuration(12 * time.Millisecond), "12 ms"}, {roughDuration(1500 * time.Millisecond), "1.5 s"},
		{roughDuration(3 * time.Hour), "3 h"},
		{countdown(0), "due"}, {countdown(59_001), "01:00"}, {countdown(3_723_000), "1:02:03"},
		{countdown(90_000_000), "1d 01h"},
		{exactDuration(scalar.Duration(26*time.Hour + 90*time.Second)), "1 day 2 h 1 min 30 s"},
		{percent(1, 10_000), "<0.1%"},
		{readable([]byte(`{"名":1}`)), "{\n  \"名\": 1\n}"},
		{readable([]byte("a\x00\xff\u202eb")), `a\u0000\xff\u202eb`},
		{readable([]byte(strings.Repeat("x", maxShown+2)))[maxShown:], "\n… and 2 more bytes"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestChartsAreToScale(t *testing.T) {
	minutes := make([]api.Minute, 60)
	minutes[1] = api.Minute{Timeouts: 400, Late: 100, Median: 10 * time.Millisecond, P99: 10 * time.Second}
	rate := timeoutsChart(minutes, time.UTC)
	if bar := rate.Columns[1]; rate.Y[0] != "400" || bar.LowerHeight != 75 || bar.UpperHeight != 25 || bar.Top != 0 {
		t.Errorf("the axis is %v and the bar %+v", rate.Y, bar)
	}
	late := latenessChart(minutes, time.UTC)
	if late.Y[0] != "10 s" || late.First != "M12 75.0h3" || late.Second != "M12 0.0h3" {
		t.Errorf("the axis is %v and the lines %q and %q", late.Y, late.First, late.Second)
	}
}

func TestWhatPeopleTypeIsRead(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"5 min":                 5 * time.Minute,
		"1 hour and 30 minutes": 90 * time.Minute,
		"１５分钟":                  15 * time.Minute,
		"2d":                    48 * time.Hour,
	} {
		if got, err := readDuration(text); err != nil || got.Std() != want {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	now := time.Date(2027, 3, 1, 12, 0, 0, 0, time.FixedZone("", 8*3600))
	for text, want := range map[string]string{
		"2027-6-18":            "06-18 00:00",
		"18 Jun 2027, 9:30":    "06-18 09:30",
		"yesterday":            "02-28 00:00",
		"2027-06-18T00:00:00Z": "06-18 08:00",
	} {
		if got, _, err := readTime(text, now); err != nil || got.In(now.Location()).Format("01-02 15:04") != want {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}

func TestAPolicyComesBackFromItsFormUnchanged(t *testing.T) {
	ride, err := os.ReadFile("../../../../configs/flows/ride.yaml")
	flows, badFlow := order.LoadFlows([]order.FlowFile{{Path: "ride.yaml", Source: ride}}, nil)
	if err = errors.Join(err, badFlow); err != nil {
		t.Fatal(err)
	}
	e := engine.New(nil, engine.Options{Rules: order.Rules{Flows: flows}}, metrics.New(), zap.NewNop())
	c := &Console{Operator: operator.New(nil, e, wire.Decoder{}, false), Zone: time.FixedZone("", 8*3600)}
	want, err := wire.Decoder{}.Policy("p", []byte(`{"flow":"ride","status":"DRIVER_ARRIVED","priority":-2,
		"match":{"sku":"A 1","labels":{"city":"上海","a":"b=c"}},
		"valid_from":"2027-01-01T00:00:01.5Z","valid_until":"2027-02-01T16:00:00Z",
		"timeout":"never","reminders":["1d","90s"],"on_timeout":"extend","extend_by":"1h30m","max_extensions":0,
		"free_wait":"4m","currency":"KWD","wait_fee_per_minute":50,"cancel_fee":1500,"compensation":0}`))
	v := &visit{form: newForm(c.policyValues(want), time.Now().In(c.Zone))}
	v.Request = &http.Request{Form: v.form.Values}
	if diff := cmp.Diff(want, c.readPolicy(v)); err != nil || diff != "" || v.form.err() != nil {
		t.Errorf("%v %v (-want +got):\n%s", err, v.form.Mistakes, diff)
	}
}
