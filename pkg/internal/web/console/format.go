package console

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"html/template"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/wire"
)

func (c *Console) zone() *time.Location { return cmp.Or(c.Zone, time.UTC) }

// decoder reads a time without an offset in the zone that the console shows.
func (c *Console) decoder() wire.Decoder { return wire.Decoder{Zone: c.zone()} }

func (c *Console) functions() template.FuncMap {
	return template.FuncMap{
		"count": count, "counted": counted, "span": span, "ago": ago, "countdown": countdown, "money": money,
		"readable": readable, "join": strings.Join, "grouped": grouped, "matches": matches,
		"gist":     gist,
		"clock":    func(t time.Time) string { return t.In(c.zone()).Format("15:04") },
		"when":     func(t time.Time) string { return t.In(c.zone()).Format("2 Jan 2006, 15:04:05") },
		"iso":      func(t time.Time) string { return t.In(c.zone()).Format(time.RFC3339Nano) },
		"tone":     c.tone,
		"timedOut": func(o *order.View) bool { return o.CancelType != nil && *o.CancelType == order.ByTimeout },
	}
}

// tone picks the colour of an order's status.
func (c *Console) tone(o *order.View) string {
	flow, err := c.Engine.Flows().Find(o.Flow)
	switch {
	case err != nil || o.CancelType != nil:
		return ""
	case !o.OverdueSince.IsZero():
		return "warn"
	case flow.Final(o.Status):
		return "good"
	}
	return "open"
}

func count(n int) string { return grouped(int64(n)) }

func grouped(n int64) string {
	text := strconv.FormatInt(n, 10)
	for i := len(text) - 3; i > 0 && text[i-1] != '-'; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return count(n) + " " + noun
}

// money stays in minor units: Lapse does not know how many a currency has.
func money(amount int64, currency string) string {
	if currency == "" {
		return grouped(amount) + " minor units"
	}
	return grouped(amount) + " minor units (" + currency + ")"
}

// span gives a duration in one unit.
func span(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%d ms", max(d, 0).Milliseconds())
	case d < 10*time.Second:
		return strings.TrimSuffix(fmt.Sprintf("%.1f", d.Seconds()), ".0") + " s"
	case d < 2*time.Minute:
		return fmt.Sprintf("%d s", d/time.Second)
	case d < 2*time.Hour:
		return fmt.Sprintf("%d min", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%d h", d/time.Hour)
	}
	return fmt.Sprintf("%d days", d/(24*time.Hour))
}

func ago(now, then time.Time) string {
	if d := now.Sub(then); d >= time.Second {
		return span(d.Truncate(time.Second)) + " ago"
	}
	return "just now"
}

// countdown is the first frame of what console.js keeps running.
func countdown(ms int64) string {
	switch s := (ms + 999) / 1000; {
	case s <= 0:
		return "due"
	case s >= 86400:
		return fmt.Sprintf("%dd %02dh", s/86400, s%86400/3600)
	case s >= 3600:
		return fmt.Sprintf("%d:%02d:%02d", s/3600, s%3600/60, s%60)
	default:
		return fmt.Sprintf("%02d:%02d", s/60, s%60)
	}
}

// gist puts a JSON object on one line, without the members that are zero or false.
func gist(object []byte) string {
	decoder := json.NewDecoder(bytes.NewReader(object))
	if first, _ := decoder.Token(); first != json.Delim('{') {
		return fmt.Sprintf("%.300s", object)
	}
	var members []string
	for decoder.More() {
		var value json.RawMessage
		name, err := decoder.Token()
		if err != nil || decoder.Decode(&value) != nil {
			break
		}
		text := string(value)
		_ = json.Unmarshal(value, &text) // what is not a string stays JSON
		if raw := string(value); raw != "0" && raw != "false" {
			members = append(members, fmt.Sprintf("%v: %.100s", name, text))
		}
	}
	return strings.Join(members, " · ")
}

const maxShown = 64 << 10

// readable shows a message: JSON indented, and as escapes whatever would be
// invisible or reorder the text around it.
func readable(message []byte) string {
	var indented bytes.Buffer
	// Indenting multiplies the size of what is deeply nested.
	if len(message) <= maxShown && bytes.Count(message, []byte("["))+bytes.Count(message, []byte("{")) <= 1000 &&
		json.Indent(&indented, message, "", "  ") == nil {
		message = indented.Bytes()
	}
	var text strings.Builder
	for len(message) > 0 && text.Len() < maxShown {
		r, size := utf8.DecodeRune(message)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&text, `\x%02x`, message[0])
		case r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)):
			fmt.Fprintf(&text, `\u%04x`, r)
		default:
			text.WriteRune(r)
		}
		message = message[size:]
	}
	if len(message) > 0 {
		text.WriteString("\n… and " + counted(len(message), "more byte"))
	}
	return text.String()
}
