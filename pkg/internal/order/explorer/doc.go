// Package explorer holds a test that walks every interleaving, to a bounded depth, of
// a small world around the rules in package order: buyers, providers, notices, a
// shop's row, an operator and the clock. It checks the promises about money in every
// state, and prints the shortest way to one that breaks them.
package explorer
