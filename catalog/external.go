package catalog

import (
	"encoding/json"
	"strings"
)

// ExternalID is the id of a dataset outside the lake. It is a JSON array, so that any namespace and
// name keep apart from each other, from a column's name after them, and from the lake's tables.
func ExternalID(namespace, name string) string {
	id, _ := json.Marshal([2]string{namespace, name}) // strings always encode
	return string(id)
}

// SplitID returns the namespace and name that an id starts with. The lake's own datasets have no namespace.
func SplitID(id string) (namespace, name string) {
	var parts [2]string
	if !strings.HasPrefix(id, "[") || json.NewDecoder(strings.NewReader(id)).Decode(&parts) != nil {
		return "", id
	}
	return parts[0], parts[1]
}
