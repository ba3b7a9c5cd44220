package postgres

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestOnlyOneReadingAsksTheServerForTheTime(t *testing.T) {
	t.Parallel()
	files, err := filepath.Glob("*.go")
	if err != nil {
		t.Fatal(err)
	}
	call := regexp.MustCompile(`(?i)\b(clock_timestamp|statement_timestamp|transaction_timestamp|timeofday|` +
		`current_timestamp|current_date|localtimestamp)\b|(?-i:[^.\w]now\(\))`)
	var calls []string
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for range call.FindAll(source, -1) {
			if !strings.HasSuffix(file, "_test.go") {
				calls = append(calls, file)
			}
		}
	}
	if !slices.Equal(calls, []string{"clock.go"}) {
		t.Errorf("SQL reads the clock in %v; pass the time as a parameter", calls)
	}
}
