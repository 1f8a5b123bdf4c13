package lineage

// rowLimit returns n if a plan does no more than compute a result from each of the first n rows of one table.
// Otherwise it returns 0.
func rowLimit(plan node) int64 {
	var limit int64
	for n := plan; ; n = n.nodes("children")[0] {
		switch n.text("type") {
		case "LOGICAL_PROJECTION":
		case "LOGICAL_LIMIT":
			limit = rowsThrough(n) // an inner limit takes its rows first
		case "LOGICAL_GET":
			if n.function() != "seq_scan" || n.child("extra_info")["sample_options"] != nil {
				return 0
			}
			return limit
		default:
			return 0
		}
	}
}

// rowsThrough returns how many rows of its input a LIMIT looks at, or 0 if that is not a constant.
func rowsThrough(limit node) int64 {
	constant := func(key string) int {
		if value := limit.child(key); value.text("type") == "CONSTANT_VALUE" {
			return value.number("constant_integer")
		}
		return -1
	}
	count, offset := constant("limit_val"), constant("offset_val")
	if limit.child("offset_val").text("type") == "UNSET" {
		offset = 0
	}
	if count < 0 || offset < 0 {
		return 0
	}
	return max(int64(count)+int64(offset), 1)
}
