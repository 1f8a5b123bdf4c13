package definition

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestWrongStorageIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		`storage: {location: /mnt/lake}`:                                                "s3://BUCKET/KEY",
		`storage: {location: s3://lake/a/../b}`:                                         "write the key in full",
		`storage: {protected: {location: s3://vault}}`:                                  "give storage a `location`",
		`storage: {location: s3://lake, protected: {location: s3://lake/protected}}`:    "which Sluice fills itself",
		`storage: {location: s3://lake, zones: {rwa: {location: s3://raw}}}`:            `unknown zone "rwa"`,
		`storage: {location: s3://lake, protected: {sse: s3, kms_key: k}}`:              "only `sse: kms`",
		"encryption: storage\nstorage: {location: s3://lake, protected: {sse: none}}":   "nobody would encrypt",
		"storage: {location: s3://lake}\nsinks: {s: {file: s3://lake/open/a/b.csv}}":    "inside the lake",
		"storage: {location: s3://lake}\nsources: {s: {file: s3://lake/protected/a/*}}": "inside the lake",
		`sources: {s: {file: "gs://bucket/a.csv"}}`:                                     "not reached by gs://",
		`sources: {s: {blobs: "s3://bucket/*.jpg"}}`:                                    "local folders only",
		`sources: {s: {file: a.csv, iceberg: a.metadata.json}}`:                         "both file and iceberg",

		`storage: {location: "s3://key:hunter2@lake/a"}`: "credentials belong in the environment",
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, rootFile), []byte("version: 1\n"+text), 0o644); err != nil {
			t.Fatal(err)
		}
		if _, err := Load(dir); err == nil || !strings.Contains(err.Error(), want) ||
			strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s\n got %v\nwant %s", text, err, want)
		}
	}
}
