// Package operating tests what operators do, on the built binaries: dead letters,
// brakes, corrections and approvals.
package operating
