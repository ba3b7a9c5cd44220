package order

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/lapse/lapse/pkg/internal/scalar"
)

const head = "name: x\ninitial: A\n"

var badFlows = []struct{ name, source, want string }{
	{"empty", "# nothing\n", "a.yaml:1: the file is empty"},
	{"not YAML", head + "actions: x: y\n", "a.yaml:3: not valid YAML"},
	{"pasted with its fence", "```yaml\n" + head + "```\n", "a.yaml:1: the file starts with a Markdown fence"},
	{
		"full-width letters",
		head + "actions:\n- {name: go, from: A, to: ＣANCELLED}\n",
		`a.yaml:4: to: "ＣANCELLED" has full-width letters`,
	},
	{"a list", "- x\n", "a.yaml:1: expected keys and values"},
	{"two documents", head + "---\n" + head, "a.yaml:3: a second document"},
	{"no name", "initial: A\n", "a.yaml:1: name: is required"},
	{"a dot in the name", "initial: A\nname: a.b\n", `a.yaml:2: name: "a.b" is not a name`},
	{"a misspelt key", head + "timeuots: []\n", `a.yaml:3: unknown key "timeuots"`},
	{"a key twice", head + "initial: B\n", "a.yaml:3: initial: given twice"},
	{"no way out", head, "a.yaml:1: no action or timeout leaves the initial status A"},
	{"actions not a list", head + "actions: go\n", "a.yaml:3: actions: expected a list"},
	{"no from", head + "actions:\n- {name: go, from: [], to: B}\n", "a.yaml:4: from: name at least one status"},
	{"no to", head + "actions:\n- {name: go, from: A}\n", "a.yaml:4: to: is required"},
	{
		"a reserved action",
		head + "actions:\n- {name: Set_Deadline, from: A, to: B}\n",
		`a.yaml:4: name: "Set_Deadline" is one of Lapse's own`,
	},
	{
		"an action twice",
		head + "actions:\n- {name: go-on, from: A, to: B}\n- {name: GO_ON, from: B, to: C}\n",
		"a.yaml:5: name: action GO_ON is defined twice",
	},
	{
		"an unknown effect",
		head + "actions:\n- {name: go, from: A, to: B, effect: tip}\n",
		`a.yaml:4: effect: "tip" is not`,
	},
	{"a bad flag", head + "holds_stock: maybe\n", `a.yaml:3: holds_stock: "maybe" is not true or false`},
	{
		"an unknown status",
		head + "actions:\n- {name: go, from: A, to: B}\n- {name: end, from: BB, to: C}\n",
		"a.yaml:5: unknown status BB",
	},
	{
		"an undeclared status",
		head + "statuses: [A, B]\nactions:\n- {name: go, from: A, to: BB}\n",
		"a.yaml:5: unknown status BB",
	},
	{
		"an unreachable status",
		head + "statuses: [A, B, C]\nactions:\n- {name: go, from: A, to: B}\n- {name: end, from: C, to: B}\n",
		"a.yaml:6: unreachable status C",
	},
	{
		"an unreachable cancel",
		head + "cancelled: Z\nactions:\n- {name: go, from: A, to: B}\n",
		"a.yaml:3: unreachable status Z",
	},
	{
		"a cycle",
		head + "actions:\n- {name: go, from: A, to: B}\n- {name: back, from: B, to: A}\n",
		"a.yaml:5: cycle: B leads back to A",
	},
	{"a timeout in place", head + "timeouts:\n- {status: A, after: 1m, to: A}\n", "a.yaml:4: cycle"},
	{
		"a rewind forward",
		head + "actions:\n- {name: go, from: A, to: B}\n- {name: back, from: A, to: B, rewinds: true}\n",
		"a.yaml:5: rewinds: B does not come before A",
	},
	{
		"life after a cancel",
		head + "actions:\n- {name: go, from: A, to: CANCELLED}\n- {name: on, from: CANCELLED, to: B}\n",
		"a.yaml:5: CANCELLED is the cancelled status",
	},
	{"no unit", head + "timeouts:\n- status: A\n  to: B\n  after: 1800\n", `a.yaml:6: after: "1800" has no unit`},
	{"zero", head + "timeouts:\n- {status: A, after: 0s, to: B}\n", "a.yaml:4: after: must be longer than zero"},
	{
		"two timeouts",
		head + "timeouts:\n- {status: A, after: 1m, to: B}\n- {status: a, after: 2m, to: B}\n",
		"a.yaml:5: status: A has two timeouts",
	},
	{
		"a fraction in money",
		head + "timeouts:\n- {status: A, after: 1m, to: B, cancel_fee: 1.5}\n",
		`a.yaml:4: cancel_fee: "1.5" is not a whole number`,
	},
	{
		"extend by nothing",
		head + "timeouts:\n- {status: A, after: 1m, to: B, on_timeout: extend}\n",
		"a.yaml:4: extend_by: is required",
	},
	{
		"two payments",
		head + "actions:\n- {name: deposit, from: A, to: B, effect: pay}\n- {name: pay, from: B, to: C}\n",
		"a.yaml:5: effect: an order is paid once",
	},
	{
		"a rewind past the payment",
		head + "actions:\n- {name: pay, from: A, to: B}\n- {name: undo, from: B, to: A, rewinds: true}\n",
		"a.yaml:5: rewinds: a paid order cannot go back to A",
	},
	{
		"unpaid, ended and not cancelled",
		head + "actions:\n- {name: pay, from: A, to: B}\ntimeouts:\n- {status: A, after: 1m, to: EXPIRED}\n",
		"a.yaml:6: to: an unpaid order would end in EXPIRED",
	},
}

func TestAFaultyFlowIsRefusedWithFileAndLine(t *testing.T) {
	for _, c := range badFlows {
		t.Run(c.name, func(t *testing.T) {
			if _, err := load(t, c.source); err == nil || !strings.HasPrefix(err.Error(), c.want) {
				t.Fatalf("got %v, want %s", err, c.want)
			}
		})
	}
}

func TestTwoFilesCannotDefineOneFlow(t *testing.T) {
	for _, name := range []string{"x", "purchase"} {
		source := "initial: A\nname: " + name + "\nactions: [{name: go, from: A, to: B}]"
		_, err := load(t, source, source)
		if want := "b.yaml:2: name: flow " + name + " is already defined in a.yaml"; err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestBuiltInFlowsAllowExactlyTheirTables(t *testing.T) {
	want := map[string][]string{
		"purchase": {
			"WAIT_PAY: pay>PAID cancel>CANCELLED 30m>CANCELLED",
			"PAID: ship>SHIPPED complete>COMPLETED",
			"SHIPPED: complete>COMPLETED 10d>COMPLETED",
			"COMPLETED:", "CANCELLED:",
		},
		"ride": {
			"CREATED: accept>ACCEPTED cancel>CANCELLED",
			"ACCEPTED: driver-arriving>DRIVER_ARRIVING driver-arrived>DRIVER_ARRIVED reassign>ACCEPTED " +
				"cancel>CANCELLED",
			"DRIVER_ARRIVING: driver-arrived>DRIVER_ARRIVED reassign>ACCEPTED cancel>CANCELLED",
			"DRIVER_ARRIVED: passenger-onboard>TRIP_STARTED reassign>ACCEPTED cancel>CANCELLED 5m>CANCELLED",
			"TRIP_STARTED: trip-progress>TRIP_IN_PROGRESS finish>TRIP_FINISHED cancel>CANCELLED",
			"TRIP_IN_PROGRESS: finish>TRIP_FINISHED cancel>CANCELLED",
			"TRIP_FINISHED:", "CANCELLED:",
		},
	}
	flows := newSim(t).Flows
	got := map[string][]string{}
	for _, f := range flows.All() {
		for _, status := range f.Statuses {
			row := status + ":"
			standing := func() *sim {
				s := simOf(t, flows)
				s.do(Input{Op: Import{Create{Flow: f.Name, DriverID: "d1"}, status}})
				return s
			}
			if !f.Final(status) {
				for _, a := range f.Actions {
					in := act(a.Name)
					if a.Effect == EffectAssignDriver {
						in = in.driver("d2")
					}
					if s := standing(); s.try(in).Outcome == Applied {
						row += " " + a.Name + ">" + s.order().Status
					}
				}
				if s := standing(); !s.order().Deadline.IsZero() {
					lasts := s.order().Deadline.Sub(epoch)
					s.at(lasts).do(wake)
					row += " " + scalar.Duration(lasts).String() + ">" + s.order().Status
				}
			}
			got[f.Name] = append(got[f.Name], row)
		}
	}
	equal(t, "tables", got, want)
}

func TestAReplacedBuiltInKeepsTheEffectsOfItsActions(t *testing.T) {
	s := newSim(t, `
name: ride
initial: CREATED
actions:
  - {name: accept, from: CREATED, to: ACCEPTED}
  - {name: driver-arrived, from: ACCEPTED, to: WAITING}
  - {name: reassign, from: WAITING, to: ACCEPTED}
timeouts:
  - {status: WAITING, after: 8m, to: CANCELLED, compensation: 400}`)
	s.do(create("ride"), act("accept").driver("d1"), act("driver-arrived"),
		act("reassign").driver("d2"), act("driver-arrived"))
	s.refuse(UnknownAction, act("finish"))
	s.wantDeadline(8 * time.Minute)
	s.at(8 * time.Minute).do(wake)
	equal(t, "ledger", s.last().NoShow, &NoShow{"d2", 1, 400, s.Now})
}

func TestTheCancelledStatusGivesStockBack(t *testing.T) {
	for status, key := range map[string]string{"CANCELLED": "", "Canceled": "", "EXPIRED": "cancelled: expired"} {
		s := newSim(t,
			head+"actions: [{name: pay, from: A, to: B}]\ntimeouts: [{status: A, after: 1m, to: "+status+"}]\n"+key)
		s.Stock["A"] = &Level{OnHand: 5}
		s.do(create("x", Item{SKU: "A", Quantity: 2}))
		s.wantStock("A", 5, 2)
		s.at(time.Minute).do(wake)
		s.wantStatus(status)
		s.wantStock("A", 5, 0)
	}
}

func TestNamesMatchInAnySpelling(t *testing.T) {
	s := newSim(t)
	s.do(create("RIDE"), act("Accept").driver("d1"), act("DRIVER_ARRIVED"))
	equal(t, "names", []string{s.order().Flow, s.last().Action}, []string{"ride", "driver-arrived"})
	equal(t, "field", s.refuse(Invalid, create("taxi").on("p")).Field, "flow")
}

func TestExampleFlows(t *testing.T) {
	flows, err := LoadFlows(builtIns(t), examples(t))
	if err != nil {
		t.Fatal(err)
	}
	meeting := create("meeting")
	meeting = meeting.with(func(s *storedInput) { s.Deadline = epoch.Add(5 * time.Hour) })
	for _, c := range []struct {
		in           Input
		remind, ends time.Duration
		status       string
	}{
		{create("refund"), 2 * scalar.Day, 3 * scalar.Day, "REFUNDED"},
		{meeting, 4*time.Hour + 30*time.Minute, 5 * time.Hour, "STARTED"},
	} {
		s := simOf(t, flows)
		s.do(c.in)
		s.at(c.remind-time.Microsecond).expect(Duplicate, wake)
		s.at(c.remind).do(wake)
		equal(t, "event", s.last().Event, EventExpiring)
		s.at(c.ends-time.Microsecond).expect(Duplicate, wake)
		s.at(c.ends).do(wake)
		s.wantStatus(c.status)
		equal(t, "event", s.last().Event, EventChanged)
	}
}

func TestOpenOrdersCannotBeStranded(t *testing.T) {
	flows := newSim(t, head+"actions: [{name: go, from: A, to: B}]").Flows
	if err := flows.CheckOpen("x", "A"); err != nil {
		t.Error(err)
	}
	for _, c := range []struct{ flow, status, want string }{
		{"y", "A", "flow y, and no file defines it"},
		{"X", "A", "a.yaml:1: there are open orders of flow X, which this file spells x"},
		{"x", "C", "a.yaml:1: there are open orders in status C, which this file drops"},
		{"x", "B", "a.yaml:1: there are open orders in status B, which this file leaves no way out of"},
	} {
		if err := flows.CheckOpen(c.flow, c.status); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func FuzzFlowFile(f *testing.F) {
	builtIn := builtIns(f)
	for _, file := range append(examples(f), builtIn...) {
		f.Add(file.Source)
	}
	for _, c := range badFlows {
		f.Add([]byte(c.source))
	}
	f.Add([]byte("\ufeffname: x\r\ninitial: &a A\r\nactions: &l [{name: go, from: [*a], to: B}, *l]"))
	f.Add([]byte("\xff\xfen\x00:\x00\x00\xd8"))
	located := regexp.MustCompile(`^a\.yaml:\d+: \S`)
	f.Fuzz(func(t *testing.T, source []byte) {
		flows, err := LoadFlows(nil, []FlowFile{{"a.yaml", source}})
		if err != nil {
			if !located.MatchString(err.Error()) {
				t.Fatalf("the error names no file and line: %v", err)
			}
			return
		}
		// Left alone, an order of any flow that loads comes to rest.
		s := simOf(t, flows)
		flow := flows.All()[0]
		s.do(create(flow.Name))
		for visited := map[string]bool{}; !s.order().Deadline.IsZero() && s.order().State.Timer.MaxExtensions == 0; {
			status := s.order().Status
			if visited[status] {
				t.Fatalf("timeouts lead back to %s", status)
			}
			visited[status] = true
			s.Now, s.Clear = s.order().Deadline, s.order().Deadline
			s.do(wake)
			if s.view().Phase == "held" {
				return
			}
		}
	})
}
