//go:build go1.24

package main

import "net/http"

const defaultStreamLimit = 100

// setStreamLimit sets the server's SETTINGS_MAX_CONCURRENT_STREAMS.
func setStreamLimit(server *http.Server, limit int) {
	server.HTTP2 = &http.HTTP2Config{MaxConcurrentStreams: limit}
}
