// Package browser tests the console of the built API, over HTTP and in Chromium.
package browser
