package dbt

// These types have the parts of dbt's artifacts that Sluice reads.

type manifest struct {
	Metadata struct {
		ProjectName string `json:"project_name"`
		AdapterType string `json:"adapter_type"`
	} `json:"metadata"`
	Nodes   map[string]node `json:"nodes"`
	Sources map[string]node `json:"sources"`
	Groups  map[string]struct {
		Name  string         `json:"name"`
		Owner map[string]any `json:"owner"`
	} `json:"groups"`
}

// node is a model, a snapshot, a seed, a test or a source.
type node struct {
	ResourceType string `json:"resource_type"`
	Database     string `json:"database"`
	Schema       string `json:"schema"`
	Name         string `json:"name"`
	Alias        string `json:"alias"`
	Identifier   string `json:"identifier"`
	Description  string `json:"description"`
	Group        string `json:"group"`
	File         string `json:"original_file_path"`
	Checksum     struct {
		Checksum string `json:"checksum"`
	} `json:"checksum"`
	Language     string `json:"language"`
	CompiledCode string `json:"compiled_code"`
	// CompiledSQL is the name of CompiledCode before dbt 1.3.
	CompiledSQL string `json:"compiled_sql"`
	DependsOn   struct {
		Nodes []string `json:"nodes"`
	} `json:"depends_on"`
	Columns    map[string]documentedColumn `json:"columns"`
	PrimaryKey []string                    `json:"primary_key"`
	SourceMeta meta                        `json:"source_meta"`
	configured

	// The rest is for tests.

	AttachedNode string `json:"attached_node"`
	ColumnName   string `json:"column_name"`
	TestMetadata struct {
		Name   string         `json:"name"`
		Kwargs map[string]any `json:"kwargs"`
	} `json:"test_metadata"`
}

type documentedColumn struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	DataType    string `json:"data_type"`
	configured
}

// configured has the two places for meta and tags. Later versions of dbt prefer the one under config.
type configured struct {
	Meta   meta `json:"meta"`
	Tags   any  `json:"tags"`
	Config struct {
		Tags         any    `json:"tags"`
		Meta         meta   `json:"meta"`
		Materialized string `json:"materialized"`
	} `json:"config"`
}

type warehouseCatalog struct {
	Nodes   map[string]builtTable `json:"nodes"`
	Sources map[string]builtTable `json:"sources"`
}

type builtTable struct {
	Metadata struct {
		Comment string `json:"comment"`
	} `json:"metadata"`
	Columns map[string]builtColumn `json:"columns"`
}

type builtColumn struct {
	Name    string `json:"name"`
	Type    string `json:"type"`
	Index   int    `json:"index"`
	Comment string `json:"comment"`
}
