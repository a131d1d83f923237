//go:build !go1.24

package main

import (
	"log"
	"net/http"
)

// Before Go 1.24, which is newer than Debian 12's, net/http has no setting for this limit.
const defaultStreamLimit = 250

func setStreamLimit(_ *http.Server, limit int) {
	if limit != defaultStreamLimit {
		log.Fatalf("-streams %d needs Go 1.24; this version always allows %d", limit, defaultStreamLimit)
	}
}
