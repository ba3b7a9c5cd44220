// Package testshop gives a test the database of a shop's own application, in any dialect
// that can be watched.
package testshop

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/jmoiron/sqlx"

	"github.com/lapse/lapse/pkg/internal/dev/testenv"
)

// Dialect is a kind of database.
type Dialect string

// The dialects.
const (
	MySQL      Dialect = "mysql"
	PostgreSQL Dialect = "postgres"
)

// Dialects are those in which a shared test runs.
var Dialects = []Dialect{MySQL, PostgreSQL}

// mysqlServer waits for the server that Main starts.
var mysqlServer func() (*testenv.MySQL, error)

// Main is the TestMain of a package that uses MySQL. Its tests share one server, which
// starts while the first of them run.
func Main(m *testing.M) {
	mysqlServer = sync.OnceValues(func() (*testenv.MySQL, error) { return testenv.StartMySQL(context.Background()) })
	var starting sync.WaitGroup
	starting.Go(func() { _, _ = mysqlServer() }) // each test that needs it reports a failure
	m.Run()
	starting.Wait()
	server, err := mysqlServer()
	if err == nil {
		err = server.Close()
	}
	if err != nil {
		log.Print(err)
	}
}

// Shop is an empty database, and the application's own connections to it.
type Shop struct {
	Dialect Dialect
	URL     string
	DB      *sqlx.DB

	t *testing.T
	// caFile is the certificate of a server that has TLS.
	caFile string
}

// New makes a Shop that lasts until the test ends.
func New(t *testing.T, dialect Dialect) *Shop {
	t.Helper()
	s := &Shop{Dialect: dialect, t: t}
	switch dialect {
	case MySQL:
		server, err := mysqlServer()
		s.must(err)
		s.caFile = server.CAFile
		s.URL, s.DB, err = server.Database(t.Context())
		s.must(err)
	case PostgreSQL:
		s.URL = testenv.Database(t)
		s.DB = sqlx.MustOpen("postgres", s.URL)
	}
	s.DB.SetMaxOpenConns(12)
	s.DB.SetMaxIdleConns(12)
	t.Cleanup(func() { _ = s.DB.Close() })
	return s
}

func (s *Shop) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// Either picks the text for this shop's dialect.
func (s *Shop) Either(mysql, postgres string) string {
	if s.Dialect == MySQL {
		return mysql
	}
	return postgres
}

// Exec runs statements. In every dialect they may use ? for an argument, double quotes
// around a name, and DATETIME for a time with no zone.
func (s *Shop) Exec(statements string, args ...any) {
	s.t.Helper()
	statements = strings.ReplaceAll(statements, "DATETIME", s.Either("DATETIME(6)", "timestamp"))
	_, err := s.DB.ExecContext(s.t.Context(), s.DB.Rebind(statements), args...)
	s.must(err)
}

// Begin runs a statement in a transaction that it leaves open, so that the rows stay locked.
func (s *Shop) Begin(statement string) *sql.Tx {
	s.t.Helper()
	tx, err := s.DB.BeginTx(s.t.Context(), nil)
	s.must(err)
	_, err = tx.ExecContext(s.t.Context(), statement)
	s.must(err)
	return tx
}

// Column gives a query's one column, with spaces between its rows.
func (s *Shop) Column(query string) string {
	s.t.Helper()
	var values []string
	s.must(s.DB.SelectContext(s.t.Context(), &values, query))
	return strings.Join(values, " ")
}

// Want compares Column, and stops the test if they differ.
func (s *Shop) Want(want, query string) {
	s.t.Helper()
	got := s.Column(query)
	if got != want {
		s.t.Fatalf("%s:\n got %s\nwant %s", query, got, want)
	}
}

var userInfo = regexp.MustCompile(`//[^@]*@`)

// ReaderURL makes a user who may only select from a table, and gives the URL with which it
// connects. In MySQL it must use TLS, and checks the server's certificate.
func (s *Shop) ReaderURL(table string) string {
	s.t.Helper()
	user := testenv.UniqueName("reader")
	grantee := user + s.Either("@'127.0.0.1'", "")
	s.Exec(`CREATE USER ` + grantee + s.Either(` IDENTIFIED BY 'pw' REQUIRE SSL`, ` PASSWORD 'pw'`))
	s.Exec(fmt.Sprintf(`GRANT SELECT ON %s TO %s`, table, grantee))
	return userInfo.ReplaceAllString(s.URL, "//"+user+":pw@") + s.Either("?ssl-ca="+s.caFile, "")
}
