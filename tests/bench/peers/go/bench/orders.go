// Package bench holds what the Go drivers share: the referee's protocol, the tools and the HTTP client.
package bench

import (
	"fmt"
	"log"
	"runtime"
	"sync"
	"sync/atomic"
)

// Serve obeys the referee's orders until its input ends. run streams one prompt and returns the bytes of its text.
func Serve(run func(prompt string) (int, error)) {
	// One thread, like libagent's driver, spares it the cost of handing goroutines between threads.
	runtime.GOMAXPROCS(1)
	for {
		var workload string
		var first, runs, concurrency int64
		if _, err := fmt.Scan(&workload, &first, &runs, &concurrency); err != nil {
			return
		}
		var begun, textBytes atomic.Int64
		var workers sync.WaitGroup
		for range concurrency {
			workers.Go(func() {
				for n := begun.Add(1); n <= runs; n = begun.Add(1) {
					textBytes.Add(int64(Must(run(fmt.Sprint(workload, " ", first+n-1)))))
				}
			})
		}
		workers.Wait()
		fmt.Println(textBytes.Load())
	}
}

// Must ends the program on an error.
func Must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
