package main

import (
	"testing"
	"time"
)

func TestPromisesHoldInAShortStorm(t *testing.T) {
	err := runStorm(t.Context(), options{
		seed: 1, orders: 600, limit: 8 * time.Minute,
		faults: []string{emptyBroker, "kill-all", "crash-postgres", "cut-connections", "lose-commit-replies"},
	}, t.Output())
	if err != nil {
		t.Error(err)
	}
}
