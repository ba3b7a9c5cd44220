// Package api holds the requests and replies of the HTTP API, the console and the
// commands, with the tags that OpenAPI is made from. The one reply that is not here is
// order.View, since every event carries it too.
package api
