package main

import (
	"crypto/tls"
	"encoding/json"
	"encoding/xml"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"
)

func makeSeries(c contender, runs int, connections int64, cpu ...float64) series {
	s := series{contender: c}
	for _, perRun := range cpu {
		s.costs = append(s.costs,
			cost{Runs: runs, Concurrency: 64, Connections: connections, CPUPerRun: perRun / 2, TotalCPUPerRun: perRun})
	}
	return s
}

var sitting = []comparison{{"burst", []series{
	makeSeries(contender{Name: "floor", role: floorRole}, 2000, 64, 900, 100, 200),
	makeSeries(contender{Name: "libagent", role: libagentRole}, 2000, 64, 600, 400),
	makeSeries(contender{Name: "floor", role: floorRole, HTTP2: true}, 2000, 1, 100),
	makeSeries(contender{Name: "libagent", role: libagentRole, HTTP2: true}, 2000, 1, 400),
	makeSeries(contender{Name: "slow & steady"}, 32, 96, 30000),
	makeSeries(contender{Name: "quick"}, 2000, 70, 3000),
	makeSeries(contender{Name: "quick, tuned", HTTP2: true}, 2000, 1, 2000),
}}}

func TestTableGivesMediansAndTheirRatios(t *testing.T) {
	expected := `| floor, HTTP/1.1 | 0.20 | 0.10 |
| libagent, HTTP/1.1 | 0.50 | 0.25 |
| floor, HTTP/2 | 0.10 | 0.05 |
| libagent, HTTP/2 | 0.40 | 0.20 |
| slow & steady, HTTP/1.1 | 30.0 | 15.0 |
| quick, HTTP/1.1 | 3.00 | 1.50 |
| quick, tuned, HTTP/2 | 2.00 | 1.00 |
| libagent, HTTP/1.1 ÷ best peer | 0.25 | 0.25 |
| libagent, HTTP/1.1 ÷ floor | 2.50 | 2.50 |
| libagent, HTTP/2 ÷ best peer | 0.20 | 0.20 |
| libagent, HTTP/2 ÷ floor | 4.00 | 4.00 |
`
	if got := table(figures(sitting)); !strings.HasSuffix(got, expected) {
		t.Error(got)
	}
}

func TestTableNeedsNoPeers(t *testing.T) {
	got := table(figures([]comparison{{"burst", sitting[0].series[:2]}}))
	if !strings.HasSuffix(got, "| libagent, HTTP/1.1 | 0.50 | 0.25 |\n| libagent, HTTP/1.1 ÷ floor | 2.50 | 2.50 |\n") {
		t.Error(got)
	}
}

func TestNotesStateReducedLoadsAndReconnections(t *testing.T) {
	expected := "2000 runs, 64 in flight. slow & steady, HTTP/1.1: 32 runs, 32 in flight. " +
		"slow & steady, HTTP/1.1 opened 96 connections.\n"
	if got := notes(sitting); !strings.Contains(got, expected) {
		t.Error(got)
	}
}

func TestChartListsTheCheapestFirstAndEachPeerOnce(t *testing.T) {
	var svg struct {
		Labels []string `xml:"g>g>text"`
	}
	err := xml.Unmarshal([]byte(chart(figures(sitting))), &svg)
	expected := "floor, HTTP/2 0.10 floor, HTTP/1.1 0.20 libagent, HTTP/2 0.40 libagent, HTTP/1.1 0.50 " +
		"quick, HTTP/2 2.00 slow & steady, HTTP/1.1 30.0"
	if err != nil || strings.Join(svg.Labels, " ") != expected {
		t.Error(svg, err)
	}
}

func TestServerNegotiatesHTTP2OnlyWithAStreamLimitAndCountsConnections(t *testing.T) {
	for streamLimit, expected := range map[int]string{0: "HTTP/1.1", defaultStreamLimit: "HTTP/2.0"} {
		server := serveOnLoopback(http.NotFoundHandler(), streamLimit)
		transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: server.roots}, ForceAttemptHTTP2: true}
		response := must((&http.Client{Transport: transport}).Get(server.url))
		response.Body.Close()
		server.close()
		if response.Proto != expected || server.connectionCount.Load() != 1 {
			t.Error(streamLimit, response.Proto, server.connectionCount.Load())
		}
	}
}

func TestEveryProtocolStreamsValidJSON(t *testing.T) {
	for name, p := range protocols {
		for step := 0; step <= workloads["burst"].toolSteps; step++ {
			for _, event := range p.makeEvents(task{workload: workloads["burst"]}, step) {
				if _, data, _ := strings.Cut(event, "data: "); data != "[DONE]\n\n" && !json.Valid([]byte(data)) {
					t.Error(name, event)
				}
			}
		}
	}
}

func TestAPeersLoadOnlyEverLowersTheRuns(t *testing.T) {
	slow := contender{MostRuns: map[string]int{"burst": 100}}
	for _, c := range []struct {
		workload    string
		asked, want int
	}{{"burst", 0, 100}, {"burst", 10, 10}, {"long", 0, 24}} {
		if got := slow.enter(trial{workload: c.workload, runs: c.asked}).runs; got != c.want {
			t.Error(c, got)
		}
	}
}

func TestDriversGetNoKeysOrProxies(t *testing.T) {
	got := isolated([]string{"OPENAI_API_KEY=k", "OPENAI_BASE_URL=u", "https_proxy=p", "PATH=/a_proxy=b"})
	if !reflect.DeepEqual(got, []string{"PATH=/a_proxy=b"}) {
		t.Error(got)
	}
}

func TestADriverThatSkipsTheWorkFails(t *testing.T) {
	idle := trial{command: []string{"sh", "-c", "read order; echo 0"}, workload: "burst", limit: time.Minute}
	if _, err := idle.measure(); err == nil || !strings.Contains(err.Error(), "0 answers were served") {
		t.Error(err)
	}
}
