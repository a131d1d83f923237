package bench

import (
	"io"
	"log"
	"net/http"
	"os"
	"slices"
	"strconv"
	"sync"
)

const (
	Key   = "bench-key-0123456789abcdef"
	Model = "gpt-4o-mini"
	Steps = 50
)

// URL is the referee's. A client given none would turn to the real provider.
func URL() string {
	url := os.Getenv("BENCH_URL")
	if url == "" {
		log.Fatal("BENCH_URL is not set")
	}
	return url
}

// Client reuses every connection. Go's default keeps two idle ones for a host.
func Client() *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = 4096, 4096
	if streamLimit := Must(strconv.Atoi(os.Getenv("BENCH_HTTP2_STREAMS"))); streamLimit > 0 {
		transport.MaxConnsPerHost = 1
		return &http.Client{Transport: drainingTransport{&shardedTransport{prototype: transport, streamLimit: streamLimit}}}
	}
	return &http.Client{Transport: drainingTransport{transport}}
}

// A shardedTransport gives each HTTP/2 connection as many requests as the server allows. At a cold start, one
// http.Transport would dial a connection for every request.
type shardedTransport struct {
	prototype   *http.Transport
	streamLimit int
	mutex       sync.Mutex
	freeSlots   []*http.Transport // each transport, once for every stream that it can still open
}

func (t *shardedTransport) acquireSlot() *http.Transport {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if len(t.freeSlots) == 0 {
		t.freeSlots = slices.Repeat([]*http.Transport{t.prototype.Clone()}, t.streamLimit)
	}
	shard := t.freeSlots[len(t.freeSlots)-1]
	t.freeSlots = t.freeSlots[:len(t.freeSlots)-1]
	return shard
}

func (t *shardedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	shard := t.acquireSlot()
	response, err := shard.RoundTrip(request)
	if err == nil {
		response.Body = releasingBody{response.Body, sync.OnceFunc(func() {
			t.mutex.Lock()
			defer t.mutex.Unlock()
			t.freeSlots = append(t.freeSlots, shard)
		})}
	}
	return response, err
}

type releasingBody struct {
	io.ReadCloser
	releaseSlot func()
}

func (b releasingBody) Close() error {
	defer b.releaseSlot()
	return b.ReadCloser.Close()
}

// go-openai and eino close a reply at "[DONE]", before the body's end, and net/http then drops the connection.
type drainingTransport struct{ http.RoundTripper }

func (t drainingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.RoundTripper.RoundTrip(request)
	if err == nil {
		response.Body = drainingBody{response.Body}
	}
	return response, err
}

type drainingBody struct{ io.ReadCloser }

func (b drainingBody) Close() error {
	io.Copy(io.Discard, b.ReadCloser)
	return b.ReadCloser.Close()
}
