package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"sort"
)

// A contender is a program under comparison.
type contender struct {
	Name       string
	Command    []string
	HTTP2      bool
	MostRuns   map[string]int `json:"most_runs"`    // by workload, for a runtime too slow for the full load
	WarmUpRuns int            `json:"warm_up_runs"` // for a slow runtime with no JIT compiler to warm
	MaxRepeat  int            `json:"max_repeat"`   // limits its measurements, to keep a comparison short
	role       role
	protocol   string
}

type role string

const (
	peerRole     role = ""
	floorRole    role = "floor"
	libagentRole role = "libagent"
	codecRole    role = "codec" // libagent on a protocol that the others do not use
)

func (c contender) getLabel() string {
	if c.HTTP2 {
		return c.Name + ", HTTP/2"
	}
	return c.Name + ", HTTP/1.1"
}

// listOwnContenders returns the floor and libagent on both transports, and with a codecRepeat, the other codecs.
func listOwnContenders(floor, driver string, codecRepeat int) (all []contender) {
	for _, http2 := range []bool{true, false} {
		all = append(all,
			contender{Name: "floor", Command: []string{floor}, HTTP2: http2, role: floorRole},
			contender{Name: "libagent", Command: []string{driver}, HTTP2: http2, role: libagentRole})
		if codecRepeat == 0 {
			continue
		}
		for _, name := range []string{"responses", "anthropic"} {
			all = append(all, contender{Name: "libagent on " + protocols[name].title, Command: []string{driver},
				HTTP2: http2, MaxRepeat: codecRepeat, role: codecRole, protocol: name})
		}
	}
	return
}

// readPeers reads a JSON list of contenders, and expands the environment variables in their commands.
func readPeers(file string) (peers []contender, err error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&peers); err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	for _, peer := range peers {
		if len(peer.Command) == 0 {
			return nil, fmt.Errorf("%s: %q has no command", file, peer.Name)
		}
		for i, word := range peer.Command {
			peer.Command[i] = os.ExpandEnv(word)
		}
	}
	return peers, nil
}

// enter returns the trial as this contender plays it.
func (c contender) enter(t trial) trial {
	t.command, t.warmUpRuns = c.Command, c.WarmUpRuns
	t.http2, t.protocol, t.floor = c.HTTP2, c.protocol, c.role == floorRole
	t = t.withDefaultLoad()
	if most := c.MostRuns[t.workload]; most > 0 {
		t.runs = min(t.runs, most)
	}
	return t
}

// A series holds repeated measurements of one contender on one workload.
type series struct {
	contender
	costs []cost
}

// A comparison holds every contender's series on one workload.
type comparison struct {
	workload string
	series   []series
}

// compare takes the contenders in turn, so that a machine's drift in speed affects all alike.
func compare(t trial, contenders []contender, repeat int) (comparison, error) {
	c := comparison{t.workload, make([]series, len(contenders))}
	for round := 1; round <= repeat; round++ {
		for i, who := range contenders {
			if who.MaxRepeat > 0 && round > who.MaxRepeat {
				continue
			}
			measured, err := who.enter(t).measure()
			if err != nil {
				return c, fmt.Errorf("%s on %s: %w", who.getLabel(), t.workload, err)
			}
			c.series[i] = series{who, append(c.series[i].costs, measured)}
			log.Printf("%s %d/%d: %-36s %7.0f CPU µs per run, %7.0f with connecting, %5.0f KiB per run in flight, %4d new connections, %4.1f s",
				t.workload, round, repeat, who.getLabel(), measured.CPUPerRun, measured.TotalCPUPerRun, measured.KiBInFlight, measured.Connections, measured.Wall)
		}
	}
	return c, nil
}

func (s series) median(of func(cost) float64) float64 {
	values := make([]float64, len(s.costs))
	for i, c := range s.costs {
		values[i] = of(c)
	}
	sort.Float64s(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

func getConnectionCount(c cost) float64 { return float64(c.Connections) }

// A quantity is what a column of the table measures.
type quantity struct {
	unit      string
	getValue  func(cost) float64
	needsPace bool // with few runs in flight, it is noise
	isCharted bool
	isCount   bool
}

var quantities = []quantity{
	{unit: "CPU ms with connecting", getValue: func(c cost) float64 { return c.TotalCPUPerRun / 1000 }, isCharted: true},
	{unit: "CPU ms without", getValue: func(c cost) float64 { return c.CPUPerRun / 1000 }},
	{unit: "KiB per run in flight", getValue: func(c cost) float64 { return c.KiBInFlight }, needsPace: true, isCharted: true},
	{unit: "new connections", getValue: getConnectionCount, needsPace: true, isCount: true},
}

// A figure is one quantity on one workload, with each contender's median.
type figure struct {
	quantity
	workload   string
	contenders []contender
	medians    []float64
}

func figures(comparisons []comparison) (all []figure) {
	for _, c := range comparisons {
		for _, q := range quantities {
			if q.needsPace && workloads[c.workload].pace == 0 {
				continue
			}
			f := figure{quantity: q, workload: c.workload}
			for _, s := range c.series {
				f.contenders, f.medians = append(f.contenders, s.contender), append(f.medians, s.median(q.getValue))
			}
			all = append(all, f)
		}
	}
	return
}

// sortByMedian returns the indices of the contenders that match, in ascending order of their medians.
func (f figure) sortByMedian(matches func(contender) bool) (indices []int) {
	for i, c := range f.contenders {
		if matches(c) {
			indices = append(indices, i)
		}
	}
	sort.SliceStable(indices, func(a, b int) bool { return f.medians[indices[a]] < f.medians[indices[b]] })
	return
}

func (f figure) formatMedian(index int) string {
	if f.isCount {
		return fmt.Sprintf("%.0f", f.medians[index])
	}
	return number(f.medians[index])
}

// number leaves out decimals that are only noise.
func number(x float64) string {
	switch {
	case x >= 100:
		return fmt.Sprintf("%.0f", x)
	case x >= 10:
		return fmt.Sprintf("%.1f", x)
	}
	return fmt.Sprintf("%.2f", x)
}
