package objects

import (
	"context"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// Object is one in a listing.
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
	for pages := s3.NewListObjectsV2Paginator(api, &s3.ListObjectsV2Input{Bucket: bucket, Prefix: key}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, explain(prefix, err)
		}
		for _, o := range page.Contents {
			// Some programs stand an empty object in for a folder.
			if name := aws.ToString(o.Key); !strings.HasSuffix(name, "/") {
				found = append(
					found,
					Object{
						scheme + *bucket + "/" + name,
						aws.ToInt64(o.Size),
						aws.ToTime(o.LastModified),
						aws.ToString(o.ETag),
					},
				)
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
		location,
		aws.ToInt64(head.ContentLength),
		aws.ToTime(head.LastModified),
		aws.ToString(head.ETag),
	}, nil
}

// Remove succeeds if there is no such object.
func (c *Client) Remove(ctx context.Context, location string) error {
	api, err := c.api(ctx)
	if err != nil {
		return err
	}
	bucket, key := split(location)
	if _, err = api.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: bucket, Key: key}); code(err) == "NoSuchKey" {
		return nil
	}
	return explain(location, err)
}

// KeepsVersions reports whether a location's bucket is known to keep what is deleted. Not every client may ask.
func (c *Client) KeepsVersions(ctx context.Context, location string) bool {
	api, err := c.api(ctx)
	if err != nil {
		return false
	}
	bucket, _ := split(location)
	answer, err := api.GetBucketVersioning(ctx, &s3.GetBucketVersioningInput{Bucket: bucket})
	return err == nil && answer.Status == "Enabled"
}

// Upload is a multipart upload that is neither complete nor aborted.
type Upload struct {
	Location, ID string
	Begun        time.Time
}

// Uploads returns those whose locations start with a prefix.
func (c *Client) Uploads(ctx context.Context, prefix string) (found []Upload, err error) {
	api, err := c.api(ctx)
	if err != nil {
		return nil, err
	}
	bucket, key := split(prefix)
	for pages := s3.NewListMultipartUploadsPaginator(api, &s3.ListMultipartUploadsInput{Bucket: bucket, Prefix: key}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, explain(prefix, err)
		}
		for _, u := range page.Uploads {
			found = append(
				found,
				Upload{scheme + *bucket + "/" + aws.ToString(u.Key), aws.ToString(u.UploadId), aws.ToTime(u.Initiated)},
			)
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
	if _, err = api.AbortMultipartUpload(
		ctx,
		&s3.AbortMultipartUploadInput{Bucket: bucket, Key: key, UploadId: &u.ID},
	); code(
		err,
	) == "NoSuchUpload" {
		return nil
	}
	return explain(u.Location, err)
}
