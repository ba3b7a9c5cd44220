package guards

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/dev/testenv"
)

const holdFlow = `# A seat that is kept for a while.
name: hold
initial: HELD
actions:
  - {name: confirm, from: [HELD], to: CONFIRMED}
timeouts:
  - {status: HELD, after: 1s, to: RELEASED}
`

// The same installation is described by the environment alone, by a file, and
// by that file as Windows saves it. Each key on its own is tested in package config.
func TestEnvironmentAndWindowsFilesTakeEffect(t *testing.T) {
	t.Parallel()
	for _, form := range []string{"environment", "Windows file"} {
		t.Run(form, func(t *testing.T) {
			r := rig.New(t)
			queue := r.Broker.Name("inbox")
			flows := filepath.Dir(writeFile(t, "hold.yaml", fromWindows(holdFlow)))
			environment := rig.Env{
				"LAPSE_BROKER_DELAY_MODE": "ladder",
				"LAPSE_SCAN_ENABLED":      "false",
				"LAPSE_FLOWS_DIR":         flows,
				"LAPSE_TIME_ZONE":         "Asia/Shanghai",
				"LAPSE_EVENTS_SOURCE":     "urn:shop",
				"LAPSE_EVENTS_OMIT":       `["order.created"]`,
				"LAPSE_LOG_FORMAT":        "console",
				"LAPSE_SUBSCRIPTIONS":     fmt.Sprintf(`[{"name":"inbox","queue":%q}]`, queue),
				"LAPSE_AUTH_KEYS":         fmt.Sprintf(`[{"name":"shop","role":"service","key":%q}]`, keys[service]),
			}
			file := fmt.Sprintf(`broker:
  delay_mode: ladder
scan:
  enabled: false
flows:
  dir: %s
time_zone: Asia/Shanghai
events:
  source: urn:shop
  omit: [order.created]
log:
  format: console
subscriptions:
  - name: inbox
    queue: %s
auth:
  keys:
    - name: shop
      role: service
      key: %s
`, flows, queue, keys[service])
			settings := environment
			if form != "environment" {
				settings = rig.Env{"LAPSE_CONFIG": writeFile(t, "lapse.yaml", fromWindows(file))}
			}
			r.Env["LAPSE_MONITOR_ADDR"] = testenv.FreeAddr()
			clean := r.MustRun(rig.Env{"LAPSE_CONFIG": writeFile(t, "clean.yaml", file)}, "config", "check")
			if diff := cmp.Diff(clean, r.MustRun(settings, "config", "check")); diff != "" {
				t.Errorf("the settings differ from the clean file's:\n%s", diff)
			}

			api := r.StartAPI(settings)
			r.StartConsumer(settings)
			r.Refused(http.StatusUnauthorized, "unauthorized", http.MethodGet, "/v1/orders", "")
			r.Key = keys[service]
			o := r.Create(`{"id":"seat","flow":"hold","occurred_at":"2026-01-02 08:00:00"}`)
			if o.OccurredAt.UTC().Hour() != 0 {
				t.Errorf("08:00 in Shanghai became %s", o.OccurredAt)
			}
			inbox := r.Consume(queue)
			rig.Eventually(t, "an event", func() bool { return len(inbox.Of("", "")) > 0 })
			e := inbox.Of("", "")[0]
			if e.Source != "urn:shop" || e.Data.Order.Status != "RELEASED" || e.Data.Source != "timer" {
				t.Errorf("the first event is %s", e.Delivery.Body)
			}
			if strings.HasPrefix(api.Output(), "{") {
				t.Error("the log is JSON")
			}
		})
	}
}

func TestSecretsFromFilesAreUsedAndNeverShown(t *testing.T) {
	t.Parallel()
	// Every secret holds this, which is also valid base64.
	const mark = "c2VjcmV0Wnd4"
	called := make(chan string, 100)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		select {
		case called <- r.URL.Query().Get("token"):
		default:
		}
		panic(http.ErrAbortHandler) // the client's error for a broken call quotes the URL
	}))
	defer hook.Close()

	r := rig.New(t)
	database, err := url.Parse(r.DatabaseURL)
	rig.Must(t, err)
	if _, has := database.User.Password(); !has {
		database.User = url.UserPassword(database.User.Username(), mark)
	}
	broker, err := url.Parse(r.Broker.URL)
	rig.Must(t, err)
	broker.User = url.UserPassword("unknown", mark)
	secret := func(text string) string { return writeFile(t, "secret", fromWindows(text+"\n")) }
	endpoint := secret(strings.Replace(hook.URL, "//", "//shop:"+mark+"@", 1) + "/?token=" + mark)
	signing := secret("whsec_" + mark + mark + mark)
	r.Env = rig.Env{
		"LAPSE_DATABASE_URL_FILE":   secret(database.String()),
		"LAPSE_BROKER_URL_FILE":     secret(broker.String()),
		"LAPSE_PAYMENT_URL_FILE":    endpoint,
		"LAPSE_PAYMENT_SECRET_FILE": signing,
		"LAPSE_SUBSCRIPTIONS":       fmt.Sprintf(`[{"name":"hook","url_file":%q,"secret_file":%q}]`, endpoint, signing),
		"LAPSE_AUTH_KEYS": fmt.Sprintf(`[{"name":"ops","role":"operator","key_file":%q}]`,
			secret("key-"+mark+mark)),
		"LAPSE_LOG_LEVEL":          "debug",
		"LAPSE_DATABASE_TIMEOUT":   "20s",
		"LAPSE_RETRY_MAX_ATTEMPTS": "1",
		"LAPSE_PAYMENT_MAX_CHECKS": "1",
		"LAPSE_SCAN_INTERVAL":      "200ms",
		"LAPSE_SCAN_GRACE":         "0s",
	}
	api := r.StartAPI()
	consumer := r.StartConsumer()
	wrongKey := r.Do(http.MethodGet, "/v1/orders", "", "Authorization", "Bearer "+mark)
	r.Key = "key-" + mark + mark
	r.Create(`{"id":"o-1","flow":"purchase","timeout":"1s"}`)
	rig.Eventually(t, "the sign-in, a delivery and a payment check to fail", func() bool {
		return strings.Contains(consumer.Output(), "cannot connect to RabbitMQ") &&
			r.Count(`SELECT count(*) FROM dead_letters`) > 0 && !r.Order("o-1").OverdueSince.IsZero()
	})
	if token := <-called; token != mark {
		t.Errorf("the endpoint got the token %q", token)
	}

	var stored string
	rig.Must(t, r.DB().GetContext(t.Context(), &stored, `SELECT concat(
		(SELECT string_agg(d::text, '') FROM dead_letters d), (SELECT string_agg(o::text, '') FROM outbox o),
			(SELECT string_agg(h::text, '') FROM history h))`))
	shown := map[string]string{
		"the API's log":      api.Output(),
		"the consumer's log": consumer.Output(),
		"the database":       stored,
		"a refusal":          string(wrongKey.Body),
		"the metrics":        string(rig.NewClient(t, consumer.URL()).Do(http.MethodGet, "/metrics", "").Body),
		"config check":       r.MustRun(nil, "config", "check"),
	}
	for variable, content := range map[string]string{
		"LAPSE_DATABASE_URL_FILE":   "postgres://shop:" + mark + "%@127.0.0.1/shop",
		"LAPSE_BROKER_URL_FILE":     "amqp://shop:" + mark + "#@127.0.0.1/",
		"LAPSE_PAYMENT_URL_FILE":    "htp://127.0.0.1/?token=" + mark,
		"LAPSE_PAYMENT_SECRET_FILE": "whsec_" + mark + "!",
	} {
		output, status := runAPI(r, rig.Env{variable: secret(content)}, "config", "check")
		shown["the error for "+variable] = output
		if status != 1 {
			t.Errorf("a bad %s was accepted", variable)
		}
	}
	for where, text := range shown {
		if strings.Contains(text, mark) {
			t.Errorf("a secret is in %s:\n%s", where, text)
		}
	}
}
