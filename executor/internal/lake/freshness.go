package lake

import "time"

// Refreshed returns when the table's newest data entered the lake, or the zero time if it has never been written.
// For a table from before Sluice kept that, it is the start of the run that wrote it last.
func (t *Table) Refreshed() time.Time {
	if !t.Exists() || !t.Memory.Refreshed.IsZero() {
		return t.Memory.Refreshed
	}
	const layout = "20060102T150405" // a run's id starts so; see NewID
	if started, err := time.Parse(layout, t.Run[:min(len(layout), len(t.Run))]); err == nil {
		return started
	}
	return t.Updated
}
