package main

import (
	"context"
	"fmt"
	"math"
	"strings"
	"sync/atomic"
	"time"
)

const usualWarmUpRuns = 64

// A trial is one driver process playing one workload against a server of its own.
type trial struct {
	command           []string
	floor             bool // the driver reads no text
	workload          string
	protocol          string // empty means chat
	http2             bool   // the server offers it, and the driver is told to use it
	streamLimit       int    // for each HTTP/2 connection
	runs, concurrency int    // zero means the workload's
	warmUpRuns        int    // zero means the usual number
	seed              int64
	limit             time.Duration
}

type cost struct {
	Workload       string  `json:"workload"`
	Runs           int     `json:"runs"`
	Concurrency    int     `json:"concurrency"`
	CPUPerRun      float64 `json:"cpu_us_per_run"` // from the moment at which every run in flight has sent a request
	TotalCPUPerRun float64 `json:"cpu_us_per_run_with_connecting"`
	CPUPerEvent    float64 `json:"cpu_us_per_event"`
	KiBInFlight    float64 `json:"kib_per_run_in_flight"`
	CPUPerConnect  float64 `json:"connect_cpu_us"`
	Connections    int64   `json:"new_connections"`
	PeakMiB        float64 `json:"peak_mib"`
	FirstRunCPU    float64 `json:"first_run_cpu_ms"`
	Wall           float64 `json:"wall_s"`
}

func (c cost) inFlight() int { return min(c.Runs, c.Concurrency) }

func (t trial) withDefaultLoad() trial {
	if t.runs <= 0 {
		t.runs = workloads[t.workload].runs
	}
	if t.concurrency <= 0 {
		t.concurrency = workloads[t.workload].concurrency
	}
	if t.protocol == "" {
		t.protocol = "chat"
	}
	if t.warmUpRuns <= 0 {
		t.warmUpRuns = usualWarmUpRuns
	}
	return t
}

func (t trial) measure() (cost, error) {
	t = t.withDefaultLoad()
	if !t.http2 {
		t.streamLimit = 0
	}
	m := &model{seed: t.seed, protocol: protocols[t.protocol]}
	server := serveOnLoopback(m, t.streamLimit)
	defer server.close()

	ctx, cancel := context.WithTimeout(context.Background(), t.limit)
	defer cancel()
	d, err := startDriver(ctx, t.command, server,
		"BENCH_MODEL="+m.protocol.model, fmt.Sprint("BENCH_HTTP2_STREAMS=", t.streamLimit))
	if err != nil {
		return cost{}, err
	}
	c, err := t.play(m, d, server.connectionCount)
	if err != nil {
		cancel()
	}
	d.finish()
	return c, err
}

// play warms the driver up and then measures the workload.
func (t trial) play(m *model, d *driver, connectionCount *atomic.Int64) (cost, error) {
	if err := t.batch(m, d, "burst", 1, 1); err != nil {
		return cost{}, err
	}
	coldCPU := d.cpuTime()
	if err := t.batch(m, d, "burst", t.warmUpRuns, 8); err != nil {
		return cost{}, err
	}

	d.restartPeakMemory()
	connectionCount.Store(0)
	warmKiB, warmCPU, began := d.memoryKiB("VmRSS"), d.cpuTime(), time.Now()
	inFlight := min(t.runs, t.concurrency)
	var connectedCPU atomic.Int64
	m.start.Store(newStartLine(inFlight, func() { connectedCPU.Store(int64(d.cpuTime())) }))
	if err := t.batch(m, d, t.workload, t.runs, inFlight); err != nil {
		return cost{}, err
	}
	connected := time.Duration(connectedCPU.Load())
	wall, cpu, peakKiB := time.Since(began), d.cpuTime()-connected, d.memoryKiB("VmHWM")

	round := func(x float64) float64 { return math.Round(x*100) / 100 }
	return cost{
		Workload: t.workload, Runs: t.runs, Concurrency: t.concurrency,
		CPUPerRun:      round(cpu.Seconds() * 1e6 / float64(t.runs)),
		TotalCPUPerRun: round((cpu + connected - warmCPU).Seconds() * 1e6 / float64(t.runs)),
		CPUPerEvent:    round(cpu.Seconds() * 1e6 / float64(m.events.Load())),
		KiBInFlight:    round((peakKiB - warmKiB) / float64(inFlight)),
		CPUPerConnect:  round((connected - warmCPU).Seconds() * 1e6 / float64(inFlight)),
		Connections:    connectionCount.Load(),
		PeakMiB:        round(peakKiB / 1024),
		FirstRunCPU:    round(coldCPU.Seconds() * 1e3),
		Wall:           round(wall.Seconds()),
	}, nil
}

// batch orders some runs from the driver and checks that it did all of their work.
func (t trial) batch(m *model, d *driver, name string, runs, concurrency int) error {
	m.answers.Store(0)
	m.events.Store(0)
	first := d.runsOrdered
	got, err := d.order(name, runs, concurrency)
	want := 0
	for number := first; number < first+runs; number++ {
		want += len(strings.Join(task{workloads[name], m.seed, number}.answer(), ""))
	}
	switch {
	case m.faults.Load() > 0:
		return fmt.Errorf("%d bad requests; the first: %s", m.faults.Load(), *m.firstFault.Load())
	case err != nil:
		return fmt.Errorf("no report from the driver (can it hold every run in flight at once?): %w", err)
	case m.answers.Load() != int64(runs):
		return fmt.Errorf("%d answers were served for %d runs", m.answers.Load(), runs)
	case got != want && !t.floor:
		return fmt.Errorf("the driver streamed %d bytes of text, not %d", got, want)
	}
	return nil
}
