package guards

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/order"
)

// rawClient writes HTTP by hand, so that it can stop halfway.
type rawClient struct {
	net.Conn
	replies *bufio.Reader
}

func send(t *testing.T, r *rig.Rig, text string) rawClient {
	t.Helper()
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(r.URL, "http://"))
	rig.Must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	c := rawClient{conn, bufio.NewReader(conn)}
	c.write(t, text)
	return c
}

func head(path string, headers ...string) string {
	return "POST " + path + " HTTP/1.1\r\nHost: localhost\r\n" + strings.Join(headers, "\r\n") + "\r\n\r\n"
}

func length(n int) string { return fmt.Sprint("Content-Length: ", n) }

func (c rawClient) write(t *testing.T, text string) {
	t.Helper()
	_, err := io.WriteString(c, text)
	rig.Must(t, err)
}

func (c rawClient) want(t *testing.T, status int, word string) http.Header {
	t.Helper()
	rig.Must(t, c.SetReadDeadline(time.Now().Add(rig.Patience)))
	response, err := http.ReadResponse(c.replies, nil)
	rig.Must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != status || !strings.Contains(string(body), word) {
		t.Fatalf("got %d %s (%v), want %d with %q", response.StatusCode, body, err, status, word)
	}
	return response.Header
}

func limits(t *testing.T, r *rig.Rig) {
	items := func(n int) string { return `"items": [` + strings.Repeat(`{"sku":"A"},`, n-1) + `{"sku":"A"}]` }
	metadata := func(size int) string { return `"metadata": {"a":"` + strings.Repeat("x", size-len(`{"a":""}`)) + `"}` }
	nested := func(depth int) string {
		return `"metadata": ` + strings.Repeat(`{"a":`, depth-1) + "1" + strings.Repeat("}", depth-1)
	}
	customer := func(size int) string { return `"customer_id": "` + strings.Repeat("c", size) + `"` }
	for _, c := range []struct {
		name, within, past string
		words              []string
	}{
		{"id", customer(128), customer(129), []string{"customer_id", "128 bytes"}},
		{"items", items(500), items(501), []string{"items", "500"}},
		{"metadata", metadata(64 << 10), metadata(64<<10 + 1), []string{"metadata", "64 KiB"}},
		{"nesting", nested(32), nested(34), []string{"32"}},
		{"timeout", `"timeout": "3650d"`, `"timeout": "3700d"`, []string{"timeout", "10 years"}},
	} {
		reply := r.Do(http.MethodPost, "/v1/orders", `{"flow":"purchase",`+c.within+`}`)
		if reply.Status != http.StatusCreated {
			t.Errorf("%s at its limit: got %d %s", c.name, reply.Status, reply.Body)
		}
		refusedBothWays(t, r, "past-"+c.name, c.past, 422, c.words...)
	}
	refusedBothWays(t, r, "past-body", `"currency": "CNY"`+strings.Repeat(" ", 1<<20), 413, "1 MiB")
	p := r.Do(http.MethodPost, "/v1/events", strings.Repeat("{}\n", 10_001)).Problem()
	if p.Code != order.TooLarge || !strings.Contains(p.Detail, "10000") {
		t.Errorf("10,001 events got %+v", p)
	}

	// These are refused though their bodies never come, or never end.
	send(t, r, head("/v1/orders", length(1<<20+1))).want(t, 413, "1 MiB")
	send(t, r, head("/v1/events", length(16<<20+1))).want(t, 413, "16 MiB")
	send(t, r, head("/v1/orders", "Transfer-Encoding: chunked")+"200000\r\n"+strings.Repeat(" ", 1<<20+64<<10)).
		want(t, 413, "1 MiB")
}

func startSlowClients(t *testing.T, r *rig.Rig) (check func(*testing.T)) {
	silent := send(t, r, "")
	inHeaders := send(t, r, "POST /v1/orders HTTP/1.1\r\nHost: localhost\r\n")
	inBody := send(t, r, head("/v1/orders", length(100))+`{"flow":`)
	inChunks := send(t, r, head("/v1/orders", "Transfer-Encoding: chunked")+"1\r\n{\r\n")
	return func(t *testing.T) {
		inBody.want(t, http.StatusRequestTimeout, "did not arrive within")
		inChunks.want(t, http.StatusRequestTimeout, "did not arrive within")
		for _, c := range []rawClient{silent, inHeaders, inBody, inChunks} {
			rig.Must(t, c.SetReadDeadline(time.Now().Add(rig.Patience)))
			if _, err := io.ReadAll(c.replies); err != nil {
				t.Errorf("the server did not hang up: %v", err)
			}
		}
	}
}

func TestOverloadIsRefusedWithRetryAfter(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Env{"LAPSE_HTTP_MAX_IN_FLIGHT": "4"})
	r.StartAPI()
	// "100 Continue" says that a request has been admitted and waits for its body.
	admitted := func(path, size string) rawClient {
		c := send(t, r, head(path, size, "Expect: 100-continue"))
		c.want(t, http.StatusContinue, "")
		return c
	}
	wantOverloaded := func(c rawClient, limit string) {
		t.Helper()
		if c.want(t, http.StatusServiceUnavailable, limit).Get("Retry-After") == "" {
			t.Error("the 503 has no Retry-After")
		}
	}
	const ride = `{"flow":"ride"}`

	var uploads []rawClient
	for range 2 {
		uploads = append(uploads, admitted("/v1/events", length(16<<20)))
	}
	wantOverloaded(send(t, r, head("/v1/events", length(1<<20), "Expect: 100-continue")), "32 MiB")
	// Large uploads leave room for small requests, with or without a length.
	r.Create(ride)
	send(t, r, head("/v1/orders", "Transfer-Encoding: chunked")+fmt.Sprintf("%x\r\n%s\r\n0\r\n\r\n", len(ride), ride)).
		want(t, 201, "CREATED")

	waiting := []rawClient{admitted("/v1/orders", length(len(ride))), admitted("/v1/orders", length(len(ride)))}
	wantOverloaded(send(t, r, head("/v1/orders", length(len(ride)))+ride), "http.max_in_flight")
	if reply := r.Do(http.MethodGet, "/readyz", ""); reply.Status != http.StatusOK {
		t.Errorf("/readyz under overload: %d %s", reply.Status, reply.Body)
	}

	for _, c := range waiting {
		c.write(t, ride)
		c.want(t, http.StatusCreated, "CREATED")
	}
	for _, c := range uploads {
		rig.Must(t, c.Close())
	}
	rig.Eventually(t, "room for a large body", func() bool {
		return r.Do(http.MethodPost, "/v1/orders", ride+strings.Repeat(" ", 100<<10)).Status == http.StatusCreated
	})
	if n := r.Count(`SELECT count(*) FROM orders`); n != 5 {
		t.Errorf("%d orders, want the 5 that were accepted", n)
	}
}
