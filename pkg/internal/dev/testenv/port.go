package testenv

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
)

// Linux and macOS take outgoing ports from 32768 up. Staying below keeps a stopped
// server's port free for its restart.
const firstPort, lastPort = 20000, 32000

// Each TCP port handed out is claimed by holding the UDP port of the same number until
// this process ends, so that test binaries running side by side never pick the same one.
var claims struct {
	sync.Mutex
	held []net.PacketConn
}

// FreeAddr returns a loopback host:port that stays this process's own, listening or not.
// It panics if the machine has none to give.
func FreeAddr() string { return loopback(freePort()) }

func freePort() int {
	var last error
	for range 1000 {
		port := firstPort + rand.IntN(lastPort-firstPort)
		last = claim(port)
		if last == nil {
			return port
		}
	}
	panic(fmt.Sprintf("no free loopback port between %d and %d: %v", firstPort, lastPort, last))
}

func claim(port int) error {
	var lc net.ListenConfig
	udp, err := lc.ListenPacket(context.Background(), "udp4", loopback(port))
	if err != nil {
		return err
	}
	claims.Lock()
	claims.held = append(claims.held, udp)
	claims.Unlock()

	tcp, err := lc.Listen(context.Background(), "tcp4", loopback(port))
	if err != nil {
		return err
	}
	return tcp.Close()
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

// listening is a readiness check for a server that is ready once it accepts connections.
func listening(port int) func(context.Context) error {
	return func(ctx context.Context) error {
		var d net.Dialer
		conn, err := d.DialContext(ctx, "tcp", loopback(port))
		if err != nil {
			return err
		}
		return conn.Close()
	}
}
