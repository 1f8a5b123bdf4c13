package objects

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const scheme = "s3://"

// Is reports whether a location is one on S3.
func Is(location string) bool { return strings.HasPrefix(location, scheme) }

var bucketName = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$`)

// Check refuses a location that is not s3://BUCKET or s3://BUCKET/KEY, or whose key different servers would normalize
// differently. The error does not quote a malformed location, since that may hold credentials.
func Check(location string) error {
	bucket, key, hasKey := strings.Cut(strings.TrimPrefix(location, scheme), "/")
	if !Is(location) || !bucketName.MatchString(bucket) {
		return fmt.Errorf(
			"this is not a location such as %sBUCKET/KEY; a bucket's name is 3 to 63 of a-z, 0-9, . "+
				"and -, and credentials belong in the environment",
			scheme,
		)
	}
	isAmbiguous := func(part string) bool { return part == "" || part == "." || part == ".." }
	if hasKey && slices.ContainsFunc(strings.Split(key, "/"), isAmbiguous) {
		return fmt.Errorf("%s has a part that is empty, . or ..; write the key in full", location)
	}
	return nil
}

// Within reports whether a location is a folder, or lies under it.
func Within(location, folder string) bool {
	return location == folder || strings.HasPrefix(location, folder+"/")
}

func split(location string) (bucket, key *string) {
	b, k, _ := strings.Cut(strings.TrimPrefix(location, scheme), "/")
	return &b, &k
}
