package contract

// Registration describes a source of messages, whose tables Sluice then makes and fills.
type Registration struct {
	SourceName     string   `json:"sourceName" pattern:"^[A-Za-z][A-Za-z0-9_-]{0,59}$"`
	DataType       string   `json:"dataType" enum:"timeSeries,relational,semi-structured,unstructured"`
	DataLabelField string   `json:"dataLabelField,omitempty" maxLength:"200" doc:"The field that says what a message is: with several tables, the name of its table"`
	Metadata       []string `json:"metadata,omitempty" maxItems:"200" doc:"Fields that describe a message, at its top or in its object metadata. They are also kept in its _metadata"`
	SaveToDataLake bool     `json:"saveToDataLake,omitempty" doc:"In a lagoon, forward its tables to the lake"`

	TimeSeries     *RegisteredSeries     `json:"timeSeries,omitempty"`
	Tables         []RegisteredTable     `json:"tables,omitempty" maxItems:"50"`
	OtherStructure *RegisteredCollection `json:"otherStructure,omitempty"`
	Columns        map[string]any        `json:"columns,omitempty" doc:"Classes and types, as under a source's columns in sluice.yaml"`
}

// RegisteredSeries is a table of values over time.
type RegisteredSeries struct {
	ValueField      string `json:"valueField" minLength:"1"`
	TimestampField  string `json:"timestampField" minLength:"1"`
	MeasurementName string `json:"measurementName" minLength:"1"`
}

// RegisteredTable is a table of a relational source.
type RegisteredTable struct {
	TableName string   `json:"tableName" minLength:"1"`
	Columns   []string `json:"columns" minItems:"1" maxItems:"1000"`
}

// RegisteredCollection is a table of documents or images.
type RegisteredCollection struct {
	CollectionName string `json:"collectionName" minLength:"1"`
	IDField        string `json:"idField" minLength:"1"`
}

// Registered says where a registered source's messages go.
type Registered struct {
	Registration Registration `json:"registration"`
	Version      int          `json:"version"`
	Topic        string       `json:"topic" doc:"It is consumed if the project has Kafka brokers. A source that a lagoon has registered has none"`
	Route        string       `json:"route"`
	Tables       []string     `json:"tables"`
	Lagoon       string       `json:"lagoon,omitempty" doc:"The lagoon whose shipment has registered it"`
	Notes        []string     `json:"notes,omitempty" doc:"What the registration's fields do not do, and how to get it"`
}

// Receipt confirms that messages are on disk.
type Receipt struct {
	Accepted int `json:"accepted"`
	// FirstOffset is the value of the column _offset for the first accepted message.
	FirstOffset int64 `json:"first_offset"`
}
