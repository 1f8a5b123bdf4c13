package definition

import "slices"

// stated reads a source's statements, with those on its quality beside the others.
func stated(n *node) map[string]string {
	if n == nil {
		return nil
	}
	statements := map[string]string{}
	for _, f := range slices.Concat(n.entries(), n.get("quality").entries()) {
		if f.key != "quality" && !f.value.flawed {
			statements[f.key] = f.value.text()
		}
	}
	return statements
}
