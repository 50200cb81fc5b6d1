package main

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
)

// result holds medians over the rounds, except that memory is the work's highest peak, in bytes.
type result struct {
	Name string `json:"name"`
	// Ratio is the work's time divided by that of the baseline in the same round.
	Ratio           float64 `json:"ratio"`
	Lowest          float64 `json:"lowest"`
	Highest         float64 `json:"highest"`
	Target          float64 `json:"target,omitempty"`
	Met             bool    `json:"met"`
	Rounds          int     `json:"rounds"`
	WorkSeconds     float64 `json:"work_seconds"`
	BaselineSeconds float64 `json:"baseline_seconds"`
	HeapBytes       uint64  `json:"heap_bytes"`
	ResidentBytes   uint64  `json:"resident_bytes"`
	HeapRatio       float64 `json:"heap_ratio,omitempty"`
	HeapTarget      float64 `json:"heap_target,omitempty"`
}

func summarize(b benchmark, work, baseline []sample) result {
	var ratios, heapRatios, workTimes, baselineTimes []float64
	var peak memory
	for i, w := range work {
		workTimes, baselineTimes = append(workTimes, w.took.Seconds()), append(baselineTimes, baseline[i].took.Seconds())
		ratios = append(ratios, workTimes[i]/baselineTimes[i])
		heapRatios = append(heapRatios, float64(w.peak.heap)/float64(baseline[i].peak.heap))
		peak = peak.max(w.peak)
	}
	r := result{
		Name: b.name, Ratio: median(ratios), Lowest: slices.Min(ratios), Highest: slices.Max(ratios), Target: b.target, Rounds: len(work),
		WorkSeconds: median(workTimes), BaselineSeconds: median(baselineTimes), HeapBytes: peak.heap, ResidentBytes: peak.resident,
	}
	if b.heapTarget > 0 {
		r.HeapRatio, r.HeapTarget = median(heapRatios), b.heapTarget
	}
	r.Met = (r.Ratio <= r.Target || r.Target == 0) && r.HeapRatio <= r.HeapTarget
	return r
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func (r result) print(out io.Writer, heading bool) {
	const line = "%-25s %7s %15s %7s %10s %10s %9s %9s  %s\n"
	if heading {
		fmt.Fprintf(out, line, "name", "ratio", "spread", "target", "work", "baseline", "Go heap", "process", "verdict")
	}
	target, verdict := fmt.Sprint(r.Target), "missed"
	if r.Target == 0 {
		target, verdict = "none", ""
	} else if r.Met {
		verdict = "met"
	}
	if r.HeapTarget > 0 {
		verdict += fmt.Sprintf(" (heap ratio %.2f, target %g)", r.HeapRatio, r.HeapTarget)
	}
	fmt.Fprintf(out, line, r.Name, fmt.Sprintf("%.3f", r.Ratio), fmt.Sprintf("%.3f-%.3f", r.Lowest, r.Highest), target,
		fmt.Sprintf("%.3f s", r.WorkSeconds), fmt.Sprintf("%.3f s", r.BaselineSeconds),
		fmt.Sprintf("%d MiB", r.HeapBytes>>20), fmt.Sprintf("%d MiB", r.ResidentBytes>>20), verdict)
}

func printJSON(out io.Writer, results []result) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(results)
}
