package console

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/lapse/lapse/pkg/internal/api"
)

// A chart is drawn ten units wide for each minute and a hundred high.
const (
	minuteWidth = 10
	chartHeight = 100.0
)

type chart struct {
	Title         string
	X, Y          []string // labels, evenly spread; Y from the top
	Rules         string   // these three are SVG paths
	First, Second string
	Columns       []column
	Width         int
	Named         bool // X has a name for each column
	Mark          int  // where an upright line stands, or 0
}

// column is one minute: a bar in two parts, and what hovering over it says.
type column struct {
	X                        int
	Top, Split               float64
	UpperHeight, LowerHeight float64
	Tip                      string
}

func newChart(title string, minutes []api.Minute, zone *time.Location, fromBottom []string) chart {
	slices.Reverse(fromBottom)
	c := newPlot(title, len(minutes), fromBottom...)
	clock := func(t time.Time) string { return t.In(zone).Format("15:04") }
	for i, m := range minutes {
		if i%15 == 0 {
			c.X = append(c.X, clock(m.Start))
		}
		tip := clock(m.Start) + ": " + counted(m.Timeouts, "timeout")
		if m.Timeouts > 0 {
			tip += fmt.Sprintf(", %s late. Half ended within %s of the deadline, and 99%% within %s.",
				count(m.Late), roughDuration(m.Median), roughDuration(m.P99))
		}
		c.Columns = append(c.Columns, column{X: i * minuteWidth, Tip: tip})
	}
	c.X = append(c.X, "now")
	return c
}

func timeoutsChart(minutes []api.Minute, zone *time.Location) chart {
	const steps = 4
	var most int
	for _, m := range minutes {
		most = max(most, m.Timeouts)
	}
	step := roundUp((most + steps - 1) / steps)
	var labels []string
	for i := range steps + 1 {
		labels = append(labels, count(i*step))
	}
	c := newChart("Timeouts in each minute of the last hour", minutes, zone, labels)
	height := func(n int) float64 { return math.Ceil(10*chartHeight*float64(n)/float64(steps*step)) / 10 }
	for i, m := range minutes {
		col := &c.Columns[i]
		col.UpperHeight = height(m.Late)
		col.LowerHeight = height(m.Timeouts - m.Late)
		col.Split = chartHeight - col.LowerHeight
		col.Top = col.Split - col.UpperHeight
	}
	return c
}

// roundUp gives the next number that reads well on an axis.
func roundUp(n int) int {
	for scale := 1; ; scale *= 10 {
		for _, tenths := range []int{10, 15, 20, 30, 50} {
			if step := tenths * scale / 10; step >= n {
				return step
			}
		}
	}
}

// latenessChart is logarithmic: a timer is late by milliseconds and a backlog by minutes.
func latenessChart(minutes []api.Minute, zone *time.Location) chart {
	decades := func(d time.Duration) float64 {
		return math.Log10(float64(max(d, time.Millisecond)) / float64(time.Millisecond))
	}
	top := 2.0
	for _, m := range minutes {
		top = max(top, math.Ceil(decades(m.P99)))
	}
	var labels []string
	for i := range int(top) + 1 {
		labels = append(labels, roughDuration(time.Duration(math.Pow10(i))*time.Millisecond))
	}
	c := newChart("Lateness in each minute of the last hour", minutes, zone, labels)
	line := func(of func(api.Minute) time.Duration) string {
		var path strings.Builder
		for i, m := range minutes {
			if m.Timeouts == 0 {
				continue
			}
			x := i*minuteWidth + minuteWidth/2
			y := chartHeight * (1 - decades(of(m))/top)
			if i > 0 && minutes[i-1].Timeouts > 0 {
				fmt.Fprintf(&path, "L%d %.1f", x, y)
			} else { // a dash, so that a minute alone can be seen
				fmt.Fprintf(&path, "M%d %.1fh3", x-3, y)
			}
		}
		return path.String()
	}
	c.First = line(func(m api.Minute) time.Duration { return m.Median })
	c.Second = line(func(m api.Minute) time.Duration { return m.P99 })
	return c
}

func newPlot(title string, columns int, fromTop ...string) chart {
	c := chart{Title: title, Y: fromTop, Width: columns * minuteWidth}
	for i := range c.Y {
		c.Rules += fmt.Sprintf("M0 %.1fH%d", chartHeight*float64(i)/float64(len(c.Y)-1), c.Width)
	}
	return c
}
