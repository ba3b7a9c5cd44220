package testenv

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/jmoiron/sqlx"

	_ "github.com/go-sql-driver/mysql" // the driver
)

// for Open

// MySQL is a private MySQL or MariaDB server, whichever mysqld is found first.
type MySQL struct {
	// CAFile is the certificate that it serves TLS with.
	CAFile string

	dir    *workdir
	port   int
	server *child
}

// StartMySQL starts a server on loopback, whose root has no password.
func StartMySQL(ctx context.Context) (*MySQL, error) {
	dir, err := openWorkdir("", "mysql")
	if err != nil {
		return nil, err
	}
	m := &MySQL{dir: dir, port: freePort(), CAFile: dir.file("cert.pem")}
	if err := m.start(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("start MySQL: %w", err), m.Close())
	}
	return m, nil
}

func (m *MySQL) start(ctx context.Context) error {
	program, err := mysqlProgram.Path(ctx)
	if err != nil {
		return err
	}
	version, err := output(ctx, command(program, "--version"))
	if err = cmp.Or(err, m.certify()); err != nil {
		return err
	}
	common := []string{"--no-defaults", "--datadir=" + m.dir.file("data")}
	if os.Geteuid() == 0 {
		common = append(common, "--user=root")
	}
	initialise := command(program, append(common, "--initialize-insecure")...)
	own := []string{"--loose-mysqlx=0", "--skip-log-bin"}
	if strings.Contains(version, "MariaDB") {
		initialise = command("mariadb-install-db",
			append(common, "--auth-root-authentication-method=normal", "--skip-test-db")...)
		own = nil
	}
	if _, err := output(ctx, initialise); err != nil {
		return err
	}
	cmd := command(program, slices.Concat(common, own, []string{
		"--bind-address=127.0.0.1", "--port=" + strconv.Itoa(m.port), "--socket=" + m.dir.file("socket"),
		"--pid-file=" + m.dir.file("pid"), "--ssl-cert=" + m.CAFile, "--ssl-key=" + m.dir.file("key.pem"),
		"--character-set-server=utf8mb4", "--innodb-buffer-pool-size=512M",
	})...)
	m.server, err = spawnLogged(cmd, m.dir.file("mysql.log"), "KILL")
	if err != nil {
		return err
	}
	return m.server.await(ctx, listening(m.port))
}

func (m *MySQL) certify() error {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "shop"},
		IPAddresses:           []net.IP{net.IPv4(127, 0, 0, 1)},
		IsCA:                  true,
		BasicConstraintsValid: true,
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().Add(24 * time.Hour),
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	return errors.Join(err,
		os.WriteFile(m.CAFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600),
		os.WriteFile(m.dir.file("key.pem"),
			pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}), 0o600))
}

// Addr is where it listens.
func (m *MySQL) Addr() string { return "127.0.0.1:" + strconv.Itoa(m.port) }

// Database makes a new database, and gives its URL and a pool that takes several statements at once.
func (m *MySQL) Database(ctx context.Context) (address string, db *sqlx.DB, err error) {
	name := UniqueName("shop")
	server, err := sqlx.Open("mysql", "root@tcp("+m.Addr()+")/")
	if err != nil {
		return "", nil, err
	}
	defer server.Close()
	if _, err := server.ExecContext(ctx, "CREATE DATABASE `"+name+"`"); err != nil {
		return "", nil, err
	}
	db, err = sqlx.Open("mysql",
		"root@tcp("+m.Addr()+")/"+name+"?multiStatements=true&sql_mode=%27ANSI_QUOTES%27&time_zone=%27%2B00:00%27")
	return "mysql://root@" + m.Addr() + "/" + name, db, err
}

// Close stops the server and removes its data.
func (m *MySQL) Close() error { return errors.Join(m.server.end(syscall.SIGKILL), m.dir.close()) }
