package main

import (
	"fmt"
	"strings"
)

// table gives the medians as Markdown: a row for each contender, and then libagent's ratios on each transport.
func table(all []figure) string {
	var text strings.Builder
	row := func(head string, cell func(figure) string) {
		text.WriteString("| " + head + " |")
		for _, f := range all {
			text.WriteString(" " + cell(f) + " |")
		}
		text.WriteString("\n")
	}
	row("Runtime", func(f figure) string { return "`" + f.workload + "`, " + f.unit })
	text.WriteString("|---|" + strings.Repeat("--:|", len(all)) + "\n")
	contenders := all[0].contenders
	for i, c := range contenders {
		row(c.getLabel(), func(f figure) string { return f.formatMedian(i) })
	}
	// The divisor is the lowest median of the contenders that match.
	addRatioRow := func(dividend int, name string, matches func(contender) bool) {
		if len(all[0].sortByMedian(matches)) == 0 {
			return
		}
		row(contenders[dividend].getLabel()+" ÷ "+name, func(f figure) string {
			if f.isCount {
				return ""
			}
			return number(f.medians[dividend] / f.medians[f.sortByMedian(matches)[0]])
		})
	}
	for i, c := range contenders {
		if c.role == libagentRole {
			addRatioRow(i, "best peer", func(other contender) bool { return other.role == peerRole })
			addRatioRow(i, "floor", func(other contender) bool { return other.role == floorRole && other.HTTP2 == c.HTTP2 })
		}
	}
	return text.String()
}

// notes states the loads, and each contender's deviations from them.
func notes(comparisons []comparison) string {
	load := func(s series) string {
		return fmt.Sprintf("%d runs, %d in flight", s.costs[0].Runs, s.costs[0].inFlight())
	}
	var text strings.Builder
	repeat := len(comparisons[0].series[0].costs)
	fmt.Fprintf(&text, "Medians of %d, interleaved.\n\n", repeat)
	for _, c := range comparisons {
		full := load(c.series[0])
		fmt.Fprintf(&text, "- `%s`: %s.", c.workload, full)
		for _, s := range c.series {
			if load(s) != full {
				fmt.Fprintf(&text, " %s: %s.", s.getLabel(), load(s))
			}
			// A pool may open a few spare connections while others are on their way back to it.
			if opened := s.median(getConnectionCount); opened > 1.25*float64(s.costs[0].inFlight()) {
				fmt.Fprintf(&text, " %s opened %.0f connections.", s.getLabel(), opened)
			}
		}
		text.WriteString("\n")
	}
	for _, s := range comparisons[0].series {
		if s.WarmUpRuns > 0 {
			fmt.Fprintf(&text, "- %s warms up with %d runs, not %d.\n", s.getLabel(), s.WarmUpRuns, usualWarmUpRuns)
		}
		if len(s.costs) < repeat {
			fmt.Fprintf(&text, "- %s: the median of %d.\n", s.getLabel(), len(s.costs))
		}
	}
	return text.String()
}
