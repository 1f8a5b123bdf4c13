package definition

import "slices"

// stated flattens a source's `stated` block, with the entries under `quality`, into one map.
func stated(n *node) map[string]string {
	if n == nil {
		return nil
	}
	statements := map[string]string{}
	for _, f := range slices.Concat(n.entries(), n.get("quality").entries()) {
		if f.key != "quality" && !f.value.invalid {
			statements[f.key] = f.value.text()
		}
	}
	return statements
}
