package order

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/lapse/lapse/pkg/internal/order/expiry"
	"github.com/lapse/lapse/pkg/internal/order/ledger"
)

// arbitrary fills every field by reflection, so that a field added to View and
// forgotten in the writer fails the test.
func arbitrary(t *rapid.T, v reflect.Value) {
	if v.Kind() != reflect.Struct && rapid.IntRange(0, 3).Draw(t, "unset") == 0 {
		return
	}
	switch v.Interface().(type) {
	case time.Time:
		if rapid.Bool().Draw(t, "dated") {
			v.Set(reflect.ValueOf(time.UnixMicro(rapid.Int64Range(0, 1<<52).Draw(t, "time")).UTC()))
		}
	case json.RawMessage:
		v.SetBytes([]byte(`{"n":12345678901234567890,"s":"<中>"}`))
	default:
		switch v.Kind() {
		case reflect.Struct:
			for i := range v.NumField() {
				arbitrary(t, v.Field(i))
			}
		case reflect.Pointer:
			v.Set(reflect.New(v.Type().Elem()))
			arbitrary(t, v.Elem())
		default:
			v.Set(reflect.ValueOf(rapid.OneOf(values[v.Type()]...).Draw(t, "value")).Convert(v.Type()))
		}
	}
}

var values = map[reflect.Type][]*rapid.Generator[any]{
	reflect.TypeFor[string]():        {rapid.String().AsAny(), rapid.StringMatching(`[ -~]{1,4}`).AsAny()},
	reflect.TypeFor[CancelType]():    {rapid.String().AsAny()},
	reflect.TypeFor[expiry.Reason](): {rapid.String().AsAny()},
	reflect.TypeFor[[]string]():      {rapid.Make[[]string]().AsAny()},
	reflect.TypeFor[[]ledger.PaymentView](): {
		rapid.Just([]ledger.PaymentView{
			{Payment: ledger.Payment{Reference: "<"}, Status: ledger.StatusCounted, At: epoch},
		}).AsAny(),
	},
	reflect.TypeFor[int]():               {rapid.Int().AsAny()},
	reflect.TypeFor[int64]():             {rapid.Int64().AsAny()},
	reflect.TypeFor[bool]():              {rapid.Bool().AsAny()},
	reflect.TypeFor[[]Item]():            {rapid.Make[[]Item]().AsAny()},
	reflect.TypeFor[[]Hold]():            {rapid.Make[[]Hold]().AsAny()},
	reflect.TypeFor[map[string]string](): {rapid.Make[map[string]string]().AsAny()},
}

func TestOrdersAreWrittenAsTheirTagsSay(t *testing.T) {
	orders := rapid.Custom(func(t *rapid.T) (v View) {
		arbitrary(t, reflect.ValueOf(&v).Elem())
		return v
	})
	for seed := range 300 {
		v := orders.Example(seed)
		want, err := json.Marshal(v)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := v.JSON(); err != nil || string(got) != string(want) {
			t.Fatalf("seed %d: got %s (%v)\nwant %s", seed, got, err, want)
		}
	}
}
