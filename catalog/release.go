package catalog

// Release is what was measured of an anonymized version.
type Release struct {
	// Subject is the column with the subjects' pseudonyms, if they were released.
	Subject      string   `json:"subject,omitempty"`
	GroupColumns []string `json:"group_columns"`
	// RequiredK and RequiredL are what the step asked for. K and L are what was found; L is by sensitive column.
	RequiredK    int              `json:"required_k"`
	RequiredL    int              `json:"required_l"`
	K            int64            `json:"k"`
	L            map[string]int64 `json:"l"`
	Groups       int64            `json:"groups"`
	InputRows    int64            `json:"input_rows"`
	WithheldRows int64            `json:"withheld_rows"`
}
