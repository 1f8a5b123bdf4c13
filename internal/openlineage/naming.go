package openlineage

import (
	"strings"

	"github.com/sluice-data/sluice/catalog"
)

// FileID returns the id that OpenLineage's conventions give a full path, or an object on S3.
func FileID(location string) string { return fileName(location).id() }

func fileName(location string) name {
	if rest, onS3 := strings.CutPrefix(location, "s3://"); onS3 {
		bucket, key, _ := strings.Cut(rest, "/")
		return name{"s3://" + bucket, key}
	}
	return name{"file", strings.TrimPrefix(location, "file://")}
}

// TableID returns the id of an Iceberg table's folder, given the location of one of its metadata files.
func TableID(metadataFile string) string {
	return FileID(metadataFile[:max(strings.LastIndex(metadataFile, "/metadata/"), 0)])
}

// symlinksOf returns the facet that gives a dataset some other names, or nil if it has none besides its own.
func symlinksOf(own name, ids []string) *symlinksFacet {
	var identifiers []identifier
	for _, id := range ids {
		other := identifier{Type: "TABLE"}
		other.Namespace, other.Name = catalog.SplitID(id)
		if other.isLocation() {
			other.Type = "LOCATION"
		}
		if other.name != own {
			identifiers = append(identifiers, other)
		}
	}
	if identifiers == nil {
		return nil
	}
	return &symlinksFacet{facet: facetOf("1-0-1", "SymlinksDatasetFacet"), Identifiers: identifiers}
}

func (n name) isLocation() bool {
	return n.Namespace == "file" || strings.HasPrefix(n.Namespace, "s3://")
}
