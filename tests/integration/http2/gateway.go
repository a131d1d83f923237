// An HTTP/2 reverse proxy on Go's own server: gateway CERTIFICATE_FILE KEY_FILE PORT UPSTREAM_URL
package main

import (
	"fmt"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
)

func main() {
	upstream, err := url.Parse(os.Args[4])
	if err != nil {
		log.Fatal(err)
	}
	proxy := httputil.NewSingleHostReverseProxy(upstream)
	proxy.FlushInterval = -1
	listener, err := net.Listen("tcp", "127.0.0.1:"+os.Args[3])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("listening")
	log.Fatal(http.ServeTLS(listener, http.HandlerFunc(func(reply http.ResponseWriter, request *http.Request) {
		reply.Header().Set("X-Connection", request.RemoteAddr)
		reply.Header().Set("X-Protocol", request.Proto)
		if request.URL.Path == "/goaway" {
			reply.Header().Set("Connection", "close")
			return
		}
		proxy.ServeHTTP(reply, request)
	}), os.Args[1], os.Args[2]))
}
