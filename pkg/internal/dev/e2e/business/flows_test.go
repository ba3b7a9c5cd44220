package business_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/dev/testenv"
	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/scalar"
)

func unansweredRefund(t *testing.T, s site) {
	request := func(id string, age time.Duration) {
		s.Create(fmt.Sprintf(`{"id":%q,"flow":"refund","occurred_at":%q}`, id, stamp(-age)))
	}
	request("two-days-old", 2*scalar.Day)
	request("three-days-old", 3*scalar.Day)
	if reminder := s.await("two-days-old", order.EventExpiring); s.Setup == rig.RabbitMQ {
		equal(t, "routing key", reminder.Delivery.RoutingKey, "refund.order.expiring")
	}
	e := s.await("three-days-old", order.EventChanged)
	equal(t, "change", []string{e.Data.Action, e.Data.Order.Status}, []string{"timeout", "REFUNDED"})
	equal(t, "status", s.Act("two-days-old", "reject", "").Status, "REJECTED")
}

func meeting(t *testing.T, s site) {
	o := s.Create(fmt.Sprintf(`{"id":"meeting","flow":"meeting","deadline":%q,"occurred_at":%q}`,
		stamp(30*time.Minute+500*time.Millisecond), stamp(-time.Hour)))
	if early := o.Deadline.Sub(s.await("meeting", order.EventExpiring).Time); early > 30*time.Minute {
		t.Errorf("reminded %s before the start", early)
	}
	s.move("meeting", "1ms")
	s.AwaitStatus("meeting", "STARTED")
}

func receipt(t *testing.T, s site) {
	for _, c := range []struct {
		id  string
		age time.Duration
	}{{"on-its-way", 10*scalar.Day - time.Hour}, {"received", 10 * scalar.Day}} {
		s.Create(fmt.Sprintf(`{"id":%q,"flow":"purchase"}`, c.id))
		s.Act(c.id, "pay", "")
		s.Act(c.id, "ship", fmt.Sprintf(`{"occurred_at":%q}`, stamp(-c.age)))
	}
	equal(t, "cancel type", s.AwaitStatus("received", "COMPLETED").CancelType, nil)
	equal(t, "history", s.actions("received"), []string{"create", "pay", "ship", "timeout"})
	equal(t, "the younger one", s.Order("on-its-way").Status, "SHIPPED")
}

func flowDir(t *testing.T, files map[string]string) rig.Env {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		rig.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return rig.Env{"LAPSE_FLOWS_DIR": dir}
}

func inUTF16(text string, byteOrder binary.AppendByteOrder) string {
	var file []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		file = byteOrder.AppendUint16(file, unit)
	}
	return string(file)
}

func TestFlowFilesAsEditorsSaveThem(t *testing.T) {
	rig.InEachSetup(t, func(t *testing.T, setup rig.Setup) {
		windows := func(name string) string {
			return "# 退款\r\nname: " + name + "\r\ninitial: 待审\r\ntimeouts:\r\n\t- {status: 待审, after: 3d, to: DONE}\r\n"
		}
		s := withAPI(t, setup, flowDir(t, map[string]string{
			"crlf.yml":    windows("crlf"),
			"BOM.YAML":    "\ufeff" + windows("bom"),
			"little.yaml": inUTF16(windows("little"), binary.LittleEndian),
			"big.yaml":    inUTF16(windows("big"), binary.BigEndian),
			"._crlf.yml":  "\x00\x05",
			"README.md":   "not a flow",
		}))
		flows := []string{"crlf", "bom", "little", "big"}
		for _, flow := range flows {
			o := s.Create(fmt.Sprintf(`{"id":%q,"flow":%[1]q}`, flow))
			equal(t, "status", o.Status, "待审")
			equal(t, "timeout", lasts(o), 3*scalar.Day)
			s.move(flow, "1ms")
		}
		// A scan that was given no files uses the copies that the API stored.
		s.MustRun(rig.Env{"LAPSE_FLOWS_DIR": "", "LAPSE_SCAN_GRACE": "0s"}, "--cron", "--once")
		for _, flow := range flows {
			equal(t, "status", s.Order(flow).Status, "DONE")
		}
	})
}

func TestAStartThatWouldStrandOpenOrdersIsRefused(t *testing.T) {
	rig.InEachSetup(t, testAStartThatWouldStrandOpenOrdersIsRefused)
}

func testAStartThatWouldStrandOpenOrdersIsRefused(t *testing.T, setup rig.Setup) {
	s := withAPI(t, setup)
	s.Create(`{"id":"o","flow":"purchase"}`)
	s.Act("o", "pay", "")
	s.Act("o", "ship", "")
	noShipping := flowDir(t, map[string]string{"purchase.yaml": `# Nothing is shipped.
name: purchase
initial: WAIT_PAY
actions: [{name: pay, from: WAIT_PAY, to: PAID}]
timeouts: [{status: WAIT_PAY, after: 15m, to: CANCELLED}]`})
	for _, program := range []string{testenv.API, testenv.Consumer} {
		p := s.Launch(program, noShipping)
		ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
		status, err := p.Wait(ctx)
		cancel()
		want := "purchase.yaml:2: there are open orders in status SHIPPED"
		if err != nil || status != 1 || !strings.Contains(p.Output(), want) {
			t.Errorf("%s exited with %d (%v), want 1 and %q:\n%s", program, status, err, want, p.Output())
		}
	}

	s.Act("o", "complete", "")
	s.StartAPI(noShipping)
	equal(t, "timeout under the new file", lasts(s.Create(`{"flow":"purchase"}`)), 15*time.Minute)
	equal(t, "the finished order", s.Order("o").Status, "COMPLETED")
}
