package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand"
	"net/http"
	"runtime"
	"runtime/debug"
	"sort"
	"strconv"
	"strings"
	"sync"
	"time"
)

// A stampingModel streams tokens that hold the time at which they were sent, once every client is in flight.
type stampingModel struct {
	began  time.Time
	tokens int
	pace   time.Duration
	start  *startLine
}

func (m *stampingModel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	io.Copy(io.Discard, r.Body)
	m.start.wait()
	time.Sleep(time.Duration(rand.Int63n(int64(m.pace))))
	for i := 0; i < m.tokens; i++ {
		time.Sleep(m.pace)
		fmt.Fprintf(w, "data: {\"choices\":[{\"delta\":{\"content\":\"@%d;\"}}]}\n\n", time.Since(m.began))
		w.(http.Flusher).Flush()
	}
	io.WriteString(w, "data: {\"choices\":[{\"finish_reason\":\"stop\"}]}\n\ndata: [DONE]\n\n")
}

// listen is one client. It returns how long each token took to reach it.
func (m *stampingModel) listen(client *http.Client, url string, number int, ending string) (delays []time.Duration) {
	body := `{"threadId":"t","runId":"r","messages":[{"id":"u","role":"user","content":"Go"}]}`
	request := must(http.NewRequest("POST", url, strings.NewReader(body)))
	request.Header.Set("Authorization", fmt.Sprintf("Bearer %016d", number))
	response := must(client.Do(request))
	defer response.Body.Close()
	ended := false
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		ended = ended || bytes.Contains(lines.Bytes(), []byte(ending))
		if _, rest, stamped := bytes.Cut(lines.Bytes(), []byte("@")); stamped {
			stamp, _, _ := bytes.Cut(rest, []byte(";"))
			delays = append(delays, time.Since(m.began)-time.Duration(must(strconv.Atoi(string(stamp)))))
		}
	}
	if !ended || len(delays) != m.tokens {
		log.Fatalf("client %d got status %d and %d tokens; ended well: %t", number, response.StatusCode, len(delays), ended)
	}
	return
}

// crowd has every client listen at once, and describes their delays.
func (m *stampingModel) crowd(client *http.Client, url string, clients int, ending string) string {
	// A collection of this process's heap takes both cores for tens of milliseconds, which would count as delay.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	runtime.GC()
	m.start = newStartLine(clients, func() {})
	each := make([][]time.Duration, clients)
	var listening sync.WaitGroup
	for number := range each {
		listening.Add(1)
		go func(number int) {
			defer listening.Done()
			each[number] = m.listen(client, url, number, ending)
		}(number)
		time.Sleep(200 * time.Microsecond) // More at once would overflow the kernel's queue of new connections.
	}
	listening.Wait()
	client.CloseIdleConnections()
	getPercentile := func(percent, firstToken int) float64 {
		var all []time.Duration
		for _, delays := range each {
			all = append(all, delays[firstToken:]...)
		}
		sort.Slice(all, func(a, b int) bool { return all[a] < all[b] })
		return all[len(all)*percent/100].Seconds() * 1e3
	}
	return fmt.Sprintf("median %.2f ms, p99 %.2f ms; last tokens, during which the runs end: median %.2f ms, p99 %.2f ms",
		getPercentile(50, 0), getPercentile(99, 0), getPercentile(50, m.tokens-1), getPercentile(99, m.tokens-1))
}

// serviceCommand prints the delay of a token without and with the sample service between the model and its clients.
func serviceCommand(t *trial, arguments []string) {
	m := &stampingModel{began: time.Now()}
	clients := flag.Int("clients", 5000, "clients in flight")
	flag.IntVar(&m.tokens, "tokens", 50, "tokens for each client")
	flag.DurationVar(&m.pace, "pace", 200*time.Millisecond, "between a client's tokens")
	flag.BoolVar(&t.http2, "http2", false, "the service uses HTTP/2 to the model")
	flag.CommandLine.Parse(arguments)
	if flag.NArg() == 0 {
		log.Fatal(usage)
	}
	server := serveOnLoopback(m, t.streamLimit)
	defer server.close()
	client := &http.Client{Timeout: t.limit, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: server.roots}}}
	fmt.Println("Straight from the model:", m.crowd(client, server.url, *clients, "[DONE]"))

	ctx, cancel := context.WithTimeout(context.Background(), t.limit)
	defer cancel()
	command := append(flag.Args(), "--port", "0", "--model", "openai:stamps", "--base-url", server.url)
	if t.http2 {
		command = append(command, "--http2")
	}
	d := must(startDriver(ctx, command, server))
	var url string
	must(fmt.Fscanf(d.reports, "Open %s\n", &url))
	idleKiB := d.memoryKiB("VmRSS")
	fmt.Println("Through the service:    ", m.crowd(client, url+"/agent", *clients, `"success"`))
	peakKiB := d.memoryKiB("VmHWM")
	fmt.Printf("%d clients, no error. Peak memory %.0f MiB, %.0f KiB a client; CPU %.1f s\n",
		*clients, peakKiB/1024, (peakKiB-idleKiB)/float64(*clients), d.cpuTime().Seconds())
}
