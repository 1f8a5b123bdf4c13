package catalog

// Area is one of the two parts of every zone.
type Area string

// The areas.
const (
	Open      Area = "open"
	Protected Area = "protected"
)

// Zone describes one zone of the lake. The gate decides by these attributes, and knows no zone by its name.
type Zone struct {
	Name        string `json:"name" yaml:"name"`
	Description string `json:"description,omitempty" yaml:"description"`

	Granularity string `json:"granularity,omitempty" yaml:"granularity"`
	Schema      string `json:"schema,omitempty" yaml:"schema"`
	Syntax      string `json:"syntax,omitempty" yaml:"syntax"`
	Semantics   string `json:"semantics,omitempty" yaml:"semantics"`
	Modelling   string `json:"modelling,omitempty" yaml:"modelling"`

	Governed           bool `json:"governed" yaml:"governed"`
	Historized         bool `json:"historized" yaml:"historized"`
	Persistent         bool `json:"persistent" yaml:"persistent"`
	UseCaseIndependent bool `json:"use_case_independent" yaml:"use_case_independent"`
	// Protected is set if the zone has no open area.
	Protected bool `json:"protected,omitempty" yaml:"protected"`
	// Retention is how long a zone that is not persistent keeps rows: a time such as "30d", or "loaded".
	Retention string `json:"retention,omitempty" yaml:"retention"`

	// Readers and Writers are roles; "everyone" admits all.
	Readers []string `json:"readers" yaml:"readers"`
	Writers []string `json:"writers" yaml:"writers"`
	// Promoters maps a role to the zones from which it may move data here without being a writer.
	Promoters map[string][]string `json:"promoters,omitempty" yaml:"promoters"`
	// From is the zones that this one takes data from, and "sources" if it loads outside data.
	From []string `json:"from" yaml:"from"`
	// Sinks says whether the zone may feed open external sinks.
	Sinks bool `json:"sinks" yaml:"sinks"`
}
