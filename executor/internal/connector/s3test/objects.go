//go:build integration

package s3test

import (
	"bytes"
	"context"
	"io"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
)

func split(location string) (bucket, key *string) {
	b, k, _ := strings.Cut(strings.TrimPrefix(location, "s3://"), "/")
	return &b, &k
}

// In returns a handle on the server that reports failures to a subtest. Call Kill and Restart only on the original.
func (s *Server) In(t testing.TB) *Server {
	return &Server{Endpoint: s.Endpoint, Client: s.Client, t: t}
}

// CreateBucket creates an empty bucket.
func (s *Server) CreateBucket(name string) {
	_, err := s.Client.CreateBucket(context.Background(), &s3.CreateBucketInput{Bucket: &name})
	must(s.t, err)
}

// Put writes the object at s3://BUCKET/KEY.
func (s *Server) Put(location string, content []byte) {
	bucket, key := split(location)
	_, err := s.Client.PutObject(
		context.Background(),
		&s3.PutObjectInput{Bucket: bucket, Key: key, Body: bytes.NewReader(content)},
	)
	must(s.t, err)
}

// Get returns an object's content, and the algorithm of its server-side encryption.
func (s *Server) Get(location string) (content []byte, encryption string) {
	bucket, key := split(location)
	object, err := s.Client.GetObject(context.Background(), &s3.GetObjectInput{Bucket: bucket, Key: key})
	must(s.t, err)
	content, err = io.ReadAll(object.Body)
	must(s.t, err)
	must(s.t, object.Body.Close())
	return content, string(object.ServerSideEncryption)
}

// List returns the locations that start with a prefix.
func (s *Server) List(prefix string) (locations []string) {
	bucket, key := split(prefix)
	pages := s3.NewListObjectsV2Paginator(s.Client, &s3.ListObjectsV2Input{Bucket: bucket, Prefix: key})
	for pages.HasMorePages() {
		page, err := pages.NextPage(context.Background())
		must(s.t, err)
		for _, object := range page.Contents {
			locations = append(locations, "s3://"+*bucket+"/"+*object.Key)
		}
	}
	return locations
}
