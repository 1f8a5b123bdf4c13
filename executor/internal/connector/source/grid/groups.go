package grid

import (
	"slices"
	"strings"
)

// This file makes one name for each column from a header of several rows, in which a label may span columns.

// chooseLabels names each column after the labels that span it. It spreads them strictly, unless the names from
// joinLabels are all known already.
func chooseLabels(header []row, o Options) []string {
	widest := joinLabels(header)
	if o.knowsAll(widest) {
		return widest
	}
	return readDownwards(spread(header, true))
}

// joinLabels names each column after the labels above it, with each label spanning as many columns as it can.
func joinLabels(header []row) []string { return readDownwards(spread(header, false)) }

func readDownwards(header [][]string) []string {
	labels := make([]string, len(header[0]))
	for column := range labels {
		var parts []string
		for _, cells := range header {
			if cells[column] != "" {
				parts = append(parts, cells[column])
			}
		}
		labels[column] = strings.Join(slices.Compact(parts), " ")
	}
	return labels
}

// spread returns the header's cells, with each label repeated above the columns that it spans. In a sheet, merged cells
// say which those are. Otherwise a label reaches up to the next label, the end of the group above it, or a column with
// no name. If strict, it also ends after the names that the groups have in common.
func spread(header []row, strict bool) [][]string {
	width, merged := 0, false
	for _, r := range header {
		width = max(width, len(r.cells))
		merged = merged || len(r.spans) > 0
	}
	cells := make([][]string, len(header))
	for level, r := range header {
		cells[level] = make([]string, width)
		for column := range width {
			cells[level][column] = r.cell(column)
		}
		for first, last := range r.spans {
			for column := first + 1; column <= min(last, width-1); column++ {
				if slices.ContainsFunc(header[level+1:], func(below row) bool { return below.cell(column) != "" }) {
					cells[level][column] = r.cell(first)
				}
			}
		}
	}
	if merged && strict {
		return cells
	}
	last := len(cells) - 1
	for level := range last {
		// If a file repeats its labels above each column, a blank cell means no label.
		if level > 0 && repeatsALabel(header[0]) {
			break
		}
		for column := 1; column < width; column++ {
			if cells[level][column] != "" || !continuesGroup(cells, level, column) {
				continue
			}
			if !strict || level < last-1 && cells[level+1][column] != "" || !isAfterCommonNames(cells[last], column) {
				cells[level][column] = cells[level][column-1]
			}
		}
	}
	return cells
}

func repeatsALabel(r row) bool {
	for column := 1; column < len(r.cells); column++ {
		if r.cell(column) != "" && r.cell(column) == r.cell(column-1) {
			return true
		}
	}
	return false
}

// continuesGroup reports whether a column has a name below a level, and the same labels above it as its left neighbour.
func continuesGroup(cells [][]string, level, column int) bool {
	named := slices.ContainsFunc(cells[level+1:], func(below []string) bool { return below[column] != "" })
	parted := slices.ContainsFunc(cells[:level], func(above []string) bool { return above[column] != above[column-1] })
	return named && !parted
}

// isAfterCommonNames detects a column such as the last of "q1, q2, q1, q2, comment", which belongs to neither group. In
// "q1, q2, q1, q2, q3" the last column continues the numbering, and so does belong.
func isAfterCommonNames(names []string, column int) bool {
	isRepeated := func(name string) bool {
		first := slices.Index(names, name)
		return name != "" && slices.Contains(names[first+1:], name)
	}
	stem := func(name string) string { return strings.TrimRight(name, "0123456789") }
	return isRepeated(names[column-1]) && !slices.ContainsFunc(names[column:], isRepeated) &&
		stem(names[column]) != stem(names[column-1])
}

// hasCentredLabel detects a first label that stands above the middle of its columns: a name to its left recurs in a
// later group, and the name below it is not one of those to its left.
func hasCentredLabel(header []row) bool {
	top, names := header[0], header[len(header)-1]
	_, first := top.first()
	if len(top.spans) > 0 || first < 1 || first >= len(names.cells) {
		return false
	}
	left, right := names.cells[:first], names.cells[first:]
	return names.cell(first-1) != "" && slices.Contains(right[1:], left[first-1]) &&
		slices.Contains(right[1:], right[0]) && !slices.Contains(left, right[0])
}
