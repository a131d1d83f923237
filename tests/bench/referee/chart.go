package main

import (
	"fmt"
	"html"
	"strings"
)

const (
	panelWidth, panelsAcross = 500, 2
	nameWidth, longestBar    = 200, 230
	titleHeight, rowHeight   = 34, 22
	panelGap                 = 18
)

// The background is the page's own, so these are middle tones that show on both white and near-black.
const chartStyle = `text { font: 13px -apple-system, "Segoe UI", Helvetica, Arial, sans-serif; fill: #747d87 }
.title { font-size: 15px; font-weight: 600 }
rect { fill: #8c959f }
.floor rect { fill: none; stroke: #8c959f }
.libagent rect, .libagent text { fill: #2f7de1; font-weight: 700 }`

// chart draws a panel of bars for each figure as SVG. Every scale is linear and starts at zero.
func chart(figures []figure) string {
	var all []figure
	for _, f := range figures {
		if f.isCharted {
			all = append(all, f)
		}
	}
	panelHeight := titleHeight + rowHeight*len(all[0].selectBars()) + panelGap
	width, height := panelWidth*min(len(all), panelsAcross), panelHeight*((len(all)+panelsAcross-1)/panelsAcross)
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img">
<title>The cost of an agent run in each runtime. Less is better.</title>
<style>%s</style>
`, width, height, chartStyle)
	for i, f := range all {
		fmt.Fprintf(&svg, "<g transform=\"translate(%d %d)\">\n%s</g>\n",
			panelWidth*(i%panelsAcross), panelHeight*(i/panelsAcross), panel(f))
	}
	return svg.String() + "</svg>\n"
}

// removeSettings returns c without what follows a comma in its name, such as "GOGC=400".
func (c contender) removeSettings() contender {
	c.Name, _, _ = strings.Cut(c.Name, ", ")
	return c
}

// selectBars returns the contenders to draw, in ascending order: the floor and libagent on each transport, and each
// peer with its best settings.
func (f figure) selectBars() (indices []int) {
	isSelected := map[string]bool{}
	for _, i := range f.sortByMedian(func(c contender) bool { return c.role != codecRole }) {
		runtime := f.contenders[i].removeSettings().Name
		if f.contenders[i].role != peerRole || !isSelected[runtime] {
			indices, isSelected[runtime] = append(indices, i), true
		}
	}
	return
}

func panel(f figure) string {
	var svg strings.Builder
	fmt.Fprintf(&svg, `<text class="title" x="%d" y="22">%s: %s</text>`+"\n", nameWidth, f.workload, f.unit)
	order := f.selectBars()
	most := f.medians[order[len(order)-1]]
	for row, i := range order {
		length := 0.0
		if f.medians[i] > 0 {
			length = longestBar * f.medians[i] / most
		}
		fmt.Fprintf(&svg, `<g class="%s" transform="translate(%d %d)"><text x="-8" y="12" text-anchor="end">%s</text>`+
			`<rect width="%.1f" height="15"/><text x="%.1f" y="12">%s</text></g>`+"\n",
			f.contenders[i].role, nameWidth, titleHeight+rowHeight*row, html.EscapeString(f.contenders[i].removeSettings().getLabel()), length, length+6, number(f.medians[i]))
	}
	return svg.String()
}
