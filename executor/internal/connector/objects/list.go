package objects

import (
	"context"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// Object is an entry of a listing.
type Object struct {
	Location string
	Size     int64
	Modified time.Time
	ETag     string
}

// List returns the objects whose locations start with a prefix.
func (c *Client) List(ctx context.Context, prefix string) (found []Object, err error) {
	api, err := c.api(ctx)
	if err != nil {
		return nil, err
	}
	bucket, key := split(prefix)
	pages := s3.NewListObjectsV2Paginator(api, &s3.ListObjectsV2Input{Bucket: bucket, Prefix: key})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, explain(prefix, err)
		}
		for _, o := range page.Contents {
			// Some programs create an empty object to represent a folder.
			if name := aws.ToString(o.Key); !strings.HasSuffix(name, "/") {
				found = append(found, Object{
					Location: scheme + *bucket + "/" + name,
					Size:     aws.ToInt64(o.Size),
					Modified: aws.ToTime(o.LastModified),
					ETag:     aws.ToString(o.ETag),
				})
			}
		}
	}
	return found, nil
}

// Stat fails with fs.ErrNotExist if there is no such object, or no such bucket.
func (c *Client) Stat(ctx context.Context, location string) (Object, error) {
	api, err := c.api(ctx)
	if err != nil {
		return Object{}, err
	}
	bucket, key := split(location)
	head, err := api.HeadObject(ctx, &s3.HeadObjectInput{Bucket: bucket, Key: key})
	if err != nil {
		return Object{}, explain(location, err)
	}
	return Object{
		Location: location,
		Size:     aws.ToInt64(head.ContentLength),
		Modified: aws.ToTime(head.LastModified),
		ETag:     aws.ToString(head.ETag),
	}, nil
}

// Remove succeeds if there is no such object.
func (c *Client) Remove(ctx context.Context, location string) error {
	api, err := c.api(ctx)
	if err != nil {
		return err
	}
	bucket, key := split(location)
	if _, err = api.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: bucket, Key: key}); errorCode(err) == "NoSuchKey" {
		return nil
	}
	return explain(location, err)
}

// KeepsVersions reports whether a location's bucket has versioning on, and so keeps deleted objects. It returns false
// if the client may not ask.
func (c *Client) KeepsVersions(ctx context.Context, location string) bool {
	api, err := c.api(ctx)
	if err != nil {
		return false
	}
	bucket, _ := split(location)
	response, err := api.GetBucketVersioning(ctx, &s3.GetBucketVersioningInput{Bucket: bucket})
	return err == nil && response.Status == "Enabled"
}

// Upload is a multipart upload that is neither complete nor aborted.
type Upload struct {
	Location, ID string
	Begun        time.Time
}

// Uploads returns the unfinished uploads whose locations start with a prefix.
func (c *Client) Uploads(ctx context.Context, prefix string) (found []Upload, err error) {
	api, err := c.api(ctx)
	if err != nil {
		return nil, err
	}
	bucket, key := split(prefix)
	pages := s3.NewListMultipartUploadsPaginator(api, &s3.ListMultipartUploadsInput{Bucket: bucket, Prefix: key})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, explain(prefix, err)
		}
		for _, u := range page.Uploads {
			found = append(found, Upload{
				Location: scheme + *bucket + "/" + aws.ToString(u.Key),
				ID:       aws.ToString(u.UploadId),
				Begun:    aws.ToTime(u.Initiated),
			})
		}
	}
	return found, nil
}

// Abort drops an upload's parts. It succeeds if the upload has ended.
func (c *Client) Abort(ctx context.Context, u Upload) error {
	api, err := c.api(ctx)
	if err != nil {
		return err
	}
	bucket, key := split(u.Location)
	_, err = api.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: bucket, Key: key, UploadId: &u.ID})
	if errorCode(err) == "NoSuchUpload" {
		return nil
	}
	return explain(u.Location, err)
}
