package wire

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/lapse/lapse/pkg/internal/api"
	"github.com/lapse/lapse/pkg/internal/order"
)

// Row is what a watched table says about an order. Each value is read straight into its
// field, by the same reader and within the same limits as in an event.
type Row struct {
	// Values has the text of each field that is given, such as amount or labels.City.
	Values map[string]string
	// Lines, if there are any, take the place of the field items. Each has its values by
	// the fields of an item, with nil for NULL. Other names are passed over.
	Lines []map[string]*string
}

// jsonFields are the fields whose column holds JSON.
var jsonFields = []string{"items", "holds", "labels", "metadata", "payment"}

// Create reads the row as a new order. It leaves the flow empty.
func (row Row) Create() (order.Create, error) {
	var event api.UpstreamEvent
	if err := row.read(&event); err != nil {
		return order.Create{}, err
	}
	if event.OrderID == "" {
		return order.Create{}, required("order_id")
	}
	create, err := createOf(&event.OrderFields, "", event.DriverID, true)
	return create, asError(err)
}

func (row Row) read(event *api.UpstreamEvent) *order.Error {
	if row.size() > MaxBody {
		return errTooLarge(MaxBody)
	}
	metadata := map[string]string{}
	for _, field := range slices.Sorted(maps.Keys(row.Values)) {
		text := row.Values[field]
		group, part, isPart := strings.Cut(field, ".")
		var err *order.Error
		switch {
		case field == "items" && len(row.Lines) > 0:
		case slices.Contains(jsonFields, field):
			err = readJSON(text, fieldReader(event, field))
		case !isPart:
			err = readText(text, fieldReader(event, field))
		case group == "payment":
			if event.Payment == nil {
				event.Payment = &api.PaymentFields{}
			}
			err = within(part, readText(text, fieldReader(event.Payment, part)))
		case group == "labels":
			err = within(part, addLabel(event, part, text))
		case group == "metadata":
			err = within(part, readText(text, passOver))
			metadata[part] = text
		}
		if err != nil {
			return within(group, err)
		}
	}
	if len(metadata) > 0 {
		object, _ := json.Marshal(metadata) // strings always encode
		if err := readJSON(string(object), fieldReader(event, "metadata")); err != nil {
			return within("metadata", err)
		}
	}
	return within("items", row.readLines(event))
}

func (row Row) size() (bytes int) {
	for _, text := range row.Values {
		bytes += len(text)
	}
	for _, line := range row.Lines {
		for _, text := range line {
			if text != nil {
				bytes += len(*text)
			}
		}
	}
	return bytes
}

func addLabel(event *api.UpstreamEvent, name, text string) *order.Error {
	var value string
	if err := readText(text, func(r *reader) *order.Error { return r.text(&value) }); err != nil {
		return err
	}
	if event.Labels == nil {
		event.Labels = map[string]string{}
	}
	event.Labels[name] = value
	if len(event.Labels) > maxLabels {
		return errTooManyLabels()
	}
	return nil
}

// maxLines is the limit on an order's items.
var maxLines = func() int {
	items, _ := reflect.TypeFor[api.Changeable]().FieldByName("Items")
	return int(tagNumber(items.Tag, "maxItems", MaxBody))
}()

func (row Row) readLines(event *api.UpstreamEvent) *order.Error {
	for i, line := range row.Lines {
		if i == maxLines {
			return errTooManyEntries(maxLines)
		}
		item, err := readLine(line)
		if err != nil {
			return within("["+strconv.Itoa(i)+"]", err)
		}
		event.Items = append(event.Items, item)
	}
	return nil
}

func readLine(line map[string]*string) (api.ItemFields, *order.Error) {
	var item api.ItemFields
	itemShape := shapeOf(reflect.TypeFor[api.ItemFields]())
	var given uint64
	for _, name := range slices.Sorted(maps.Keys(line)) {
		if line[name] == nil {
			continue
		}
		if err := readText(*line[name], fieldReader(&item, name)); err != nil {
			return item, within(name, err)
		}
		i := slices.Index(itemShape.names, name)
		if i >= 0 {
			given |= 1 << i
		}
	}
	err := itemShape.complete(reflect.ValueOf(&item).Elem(), given)
	return item, err
}

// fieldReader reads into the field that has a name in JSON. If there is none, it passes over the value.
func fieldReader[Request any](into *Request, name string) func(*reader) *order.Error {
	s := shapeOf(reflect.TypeFor[Request]())
	i := slices.Index(s.names, name)
	if i < 0 {
		return passOver
	}
	return func(r *reader) *order.Error {
		return s.fields[i].read(r, reflect.ValueOf(into).Elem().FieldByIndex(s.fields[i].index))
	}
}

func passOver(*reader) *order.Error { return nil }

// readText reads a column's text as a JSON string would be read.
func readText(text string, read func(*reader) *order.Error) *order.Error {
	if strings.Contains(text, "\x00") {
		return errNUL()
	}
	if !utf8.ValidString(text) {
		text = string([]rune(text)) // U+FFFD takes the place of each bad byte
	}
	r := open([]byte(text))
	defer r.close()
	r.isText = true
	return read(r)
}

// readJSON reads a column that holds JSON. One that holds anything else is read as text,
// so that the error says what the field must be.
func readJSON(text string, read func(*reader) *order.Error) *order.Error {
	// The value goes in an array, so that it is as deep as in an event and has the same limit on nesting.
	// Marshal also compacts it, and escapes it as stored metadata is escaped.
	inArray, err := json.Marshal([]json.RawMessage{[]byte(text)})
	if err != nil {
		return readText(text, read)
	}
	if err := readElement(inArray, (*reader).skip); err != nil {
		return err
	}
	return readElement(inArray, read)
}

// readElement reads the one element of an array, unless that is null.
func readElement(array []byte, read func(*reader) *order.Error) *order.Error {
	r := open(array, allowBadUTF8)
	defer r.close()
	r.lenient = true
	if err := r.step(); err != nil {
		return err
	}
	if r.kind() == 'n' {
		return nil
	}
	return read(r)
}
