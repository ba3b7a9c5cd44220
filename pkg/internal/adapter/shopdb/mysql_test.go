package shopdb_test

import (
	"testing"

	"github.com/lapse/lapse/pkg/internal/adapter/shopdb"
)

func TestABadMySQLURLIsRefusedWithItsCause(t *testing.T) {
	for query, want := range map[string]string{
		"charset=utf8":         `url: "charset" is not a parameter`,
		"ssl-ca=absent.pem":    "url: ssl-ca: open absent.pem",
		"ssl-ca=mysql_test.go": "url: ssl-ca: the file has no certificate in PEM form",
		"ssl-cert=absent.pem":  "url: ssl-cert: open absent.pem",
	} {
		_, err := shopdb.Open("mariadb://lapse:secret@db.invalid/shop?" + query)
		wantError(t, err, want)
	}
}
