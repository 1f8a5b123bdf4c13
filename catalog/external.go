package catalog

import (
	"encoding/json"
	"strings"
)

// ExternalID returns the id of a dataset outside the lake. The id is a JSON array, so whatever the namespace and the
// name contain, they cannot be confused with each other, with a column's name after them, or with a table of the lake.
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
