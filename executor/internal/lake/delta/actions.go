package delta

// action is a line of a commit, or a row of a checkpoint. One of its fields is set.
type action struct {
	CommitInfo *commitInfo `json:"commitInfo,omitempty" parquet:"-"`
	Protocol   *protocol   `json:"protocol,omitempty" parquet:"protocol,optional"`
	Metadata   *metadata   `json:"metaData,omitempty" parquet:"metaData,optional"`
	Add        *add        `json:"add,omitempty" parquet:"add,optional"`
	Remove     *remove     `json:"remove,omitempty" parquet:"remove,optional"`
}

type commitInfo struct {
	Timestamp int64  `json:"timestamp"`
	Operation string `json:"operation"`
	Engine    string `json:"engineInfo"`
	Version   int64  `json:"sluiceVersion"`
	Stamp     string `json:"sluiceStamp"`
}

type protocol struct {
	MinReaderVersion int32    `json:"minReaderVersion" parquet:"minReaderVersion"`
	MinWriterVersion int32    `json:"minWriterVersion" parquet:"minWriterVersion"`
	ReaderFeatures   []string `json:"readerFeatures,omitempty" parquet:"readerFeatures,optional,list"`
	WriterFeatures   []string `json:"writerFeatures,omitempty" parquet:"writerFeatures,optional,list"`
}

type metadata struct {
	ID               string            `json:"id" parquet:"id"`
	Name             string            `json:"name" parquet:"name"`
	Format           format            `json:"format" parquet:"format"`
	Schema           string            `json:"schemaString" parquet:"schemaString"`
	PartitionColumns []string          `json:"partitionColumns" parquet:"partitionColumns,list"`
	Configuration    map[string]string `json:"configuration" parquet:"configuration"`
	Created          int64             `json:"createdTime" parquet:"createdTime"`
}

type format struct {
	Provider string            `json:"provider" parquet:"provider"`
	Options  map[string]string `json:"options" parquet:"options"`
}

type add struct {
	Path            string            `json:"path" parquet:"path"`
	PartitionValues map[string]string `json:"partitionValues" parquet:"partitionValues"`
	Size            int64             `json:"size" parquet:"size"`
	Modified        int64             `json:"modificationTime" parquet:"modificationTime"`
	DataChange      bool              `json:"dataChange" parquet:"dataChange"`
	Stats           string            `json:"stats" parquet:"stats"`
}

type remove struct {
	Path       string `json:"path" parquet:"path"`
	Deleted    int64  `json:"deletionTimestamp" parquet:"deletionTimestamp"`
	DataChange bool   `json:"dataChange" parquet:"dataChange"`
}

type statistics struct {
	Rows int64 `json:"numRecords"`
}
