package business_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
)

var (
	fence    = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	exchange = regexp.MustCompile(`(?s)^([A-Z]+) (\S+)\n(.*?)=> (\d{3})(.*)$`)
	flowName = regexp.MustCompile(`^# flows/(\S+)\n`)
)

type block struct{ language, text string }

func readBlocks(t *testing.T, page string) (blocks []block) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("../../../../../docs", page))
	rig.Must(t, err)
	for _, m := range fence.FindAllStringSubmatch(string(text), -1) {
		blocks = append(blocks, block{m[1], m[2]})
	}
	if !slices.ContainsFunc(blocks, func(b block) bool { return b.language == "http" }) {
		t.Fatalf("%s has no examples", page)
	}
	return blocks
}

// TestTheManualsExamples runs every fenced block of the pages. "http" is requests
// and their replies, and "json" an event. "yaml" is a flow file if a first comment
// names it so, and else settings. "text" is the error that the file before it gets.
func TestTheManualsExamples(t *testing.T) { rig.InEachSetup(t, testTheManualsExamples) }

func testTheManualsExamples(t *testing.T, setup rig.Setup) {
	pages := map[string][]block{}
	flows := map[string]string{}
	for _, page := range []string{"purchases.md", "payments.md", "rides.md", "policies.md", "flows.md"} {
		blocks := readBlocks(t, page)
		pages[page] = blocks
		for i, b := range blocks {
			m := flowName.FindStringSubmatch(b.text)
			if m != nil && (i+1 == len(blocks) || blocks[i+1].language != "text") {
				flows[m[1]] = b.text
			}
		}
	}
	s := withAPI(t, setup, flowDir(t, flows))
	s.StartConsumer()
	for page, blocks := range pages {
		s.run(page, func(t *testing.T, s site) {
			for i, b := range blocks {
				switch b.language {
				case "http":
					for text := range strings.SplitSeq(b.text, "\n\n") {
						s.exchange(text)
					}
				case "json":
					rig.Eventually(t, "the event "+b.text, func() bool {
						return slices.ContainsFunc(s.events.Of("", ""), func(e rig.Event) bool {
							return shows(e.Delivery.Body, []byte(b.text))
						})
					})
				case "yaml":
					if !flowName.MatchString(b.text) {
						file := filepath.Join(t.TempDir(), "lapse.yaml")
						rig.Must(t, os.WriteFile(file, []byte(b.text), 0o600))
						s.MustRun(nil, "config", "check", "--config", file)
					}
				case "text":
					source := blocks[i-1].text
					dir := flowDir(t, map[string]string{flowName.FindStringSubmatch(source)[1]: source})
					p, status := s.Run(dir, "config", "check")
					equal(t, "exit status", status, 1)
					equal(t, "error", strings.ReplaceAll(p.Output(), dir["LAPSE_FLOWS_DIR"], "flows"), b.text)
				case "mermaid", "yml": // a picture, and settings whose key files are the reader's
				default:
					t.Errorf("nothing runs this block:\n%s", b.text)
				}
			}
		})
	}
}

// exchange sends a request and compares its reply. A GET may be waiting for a timer.
func (s site) exchange(text string) {
	m := exchange.FindStringSubmatch(text)
	if m == nil {
		s.T.Fatalf("not a request and its reply:\n%s", text)
	}
	method := m[1]
	path := m[2]
	body := m[3]
	status := m[4]
	want := strings.TrimSpace(m[5])
	start := time.Now()
	rig.Eventually(s.T, text, func() bool {
		reply := s.Do(method, path, body)
		same := strconv.Itoa(reply.Status) == status && (want == "" || shows(reply.Body, []byte(want)))
		if !same && (method != "GET" || time.Since(start) > rig.Patience-time.Second) {
			s.T.Fatalf("%s\ngot %d %s", text, reply.Status, reply.Body)
		}
		return same
	})
}

// shows reports whether JSON has all that an excerpt of it has.
func shows(whole, excerpt json.RawMessage) bool {
	switch string(excerpt[:1]) {
	case "{":
		var got, want map[string]json.RawMessage
		if json.Unmarshal(whole, &got) != nil || json.Unmarshal(excerpt, &want) != nil {
			return false
		}
		for key := range want {
			if !shows(got[key], want[key]) {
				return false
			}
		}
		return true
	case "[":
		var got, want []json.RawMessage
		return json.Unmarshal(whole, &got) == nil && json.Unmarshal(excerpt, &want) == nil &&
			slices.EqualFunc(got, want, shows)
	}
	return string(whole) == string(excerpt)
}
