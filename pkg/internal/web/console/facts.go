package console

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// fact is a labelled value, with a page to go to if there is one.
type fact struct{ Label, Text, Link, Tone string }

type facts []fact

// add appends a fact, unless its text is empty.
func (fs *facts) add(label, text string) { fs.link(label, text, "") }

func (fs *facts) link(label, text, link string) {
	if text != "" {
		*fs = append(*fs, fact{Label: label, Text: text, Link: link})
	}
}

const maxFacts = 100

// factsOf lays out JSON whose shape is not known, with one fact for each value. name turns a key into a label.
func (c *Console) factsOf(text []byte, name func(string) string) facts {
	f := flattener{Console: c, decoder: json.NewDecoder(bytes.NewReader(text)), name: name}
	f.decoder.UseNumber()
	f.value("")
	if len(f.facts) > maxFacts {
		f.facts[maxFacts] = fact{Label: "…", Text: "There is more than can be shown here"}
		return f.facts[:maxFacts+1]
	}
	return f.facts
}

type flattener struct {
	*Console
	facts
	decoder *json.Decoder
	name    func(string) string
	broken  bool
}

func (f *flattener) value(label string) {
	token, err := f.decoder.Token()
	f.broken = err != nil
	text := ""
	switch value := token.(type) {
	case json.Delim:
		f.members(label, value == '{')
	case bool:
		text = map[bool]string{true: "Yes", false: "No"}[value]
	case json.Number:
		text = value.String()
	case string:
		text = fmt.Sprintf("%.2000s", value)
		if text != value {
			text += "…"
		} else if t, err := time.Parse(time.RFC3339, value); err == nil {
			text = f.when(t)
		}
	}
	f.add(cmp.Or(label, "Value"), text)
}

func (f *flattener) members(label string, named bool) {
	for n := 1; !f.broken && len(f.facts) <= maxFacts && f.decoder.More(); n++ {
		member := count(n)
		if named {
			key, _ := f.decoder.Token() // an error shows again in the value
			member = f.name(fmt.Sprint(key))
		}
		f.value(fmt.Sprintf("%.200s", strings.TrimPrefix(label+" › "+member, " › ")))
	}
	_, _ = f.decoder.Token() // the closing bracket
}

func asGiven(name string) string { return name }
