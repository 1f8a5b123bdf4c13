package sqltree

import (
	"slices"
	"strings"
)

// clockNames are the functions that give the present time. Some may be written without brackets, like a column.
var clockNames = []string{
	"ago", "current_date", "current_localtime", "current_localtimestamp", "current_time", "current_timestamp",
	"get_current_time", "get_current_timestamp", "localtime", "localtimestamp", "now", "today", "transaction_timestamp",
}

// ReadsClock reports whether anything in a query depends on when it runs.
func (n Node) ReadsClock() (reads bool) {
	n.Walk(func(part Node) bool {
		reads = reads || part.isClock()
		return !reads
	})
	return reads
}

func (n Node) isClock() bool {
	if path := n.Path(); len(path) == 1 {
		name := strings.ToLower(path[0])
		needsNoBrackets := strings.HasPrefix(name, "current_") || strings.HasPrefix(name, "localtime")
		return needsNoBrackets && slices.Contains(clockNames, name)
	}
	isAgeAsOfToday := n.Function() == "age" && len(n.Arguments()) == 1
	return isAgeAsOfToday || slices.Contains(clockNames, n.Function())
}
