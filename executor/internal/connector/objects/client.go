// Package objects reads and writes the objects of S3-compatible storage, by locations of the form s3://BUCKET/KEY.
package objects

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
)

const (
	maxAttempts = 8
	maxBackoff  = 4 * time.Second
	// responseTimeout is how long a server may be silent before the request is tried again.
	responseTimeout = 2 * time.Minute
)

// Client reaches one S3 service. It looks for credentials only once it is used.
type Client struct {
	// Endpoint and Region, if set, take the place of the environment's.
	Endpoint, Region string

	once   sync.Once
	client *s3.Client
	err    error
	// defaults holds a bucketDefault for each bucket that has been asked for its encryption.
	defaults sync.Map
}

func (c *Client) api(ctx context.Context) (*s3.Client, error) {
	c.once.Do(func() {
		transport := awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
			t.ResponseHeaderTimeout = responseTimeout
			t.MaxIdleConnsPerHost = 32
		})
		settings, err := config.LoadDefaultConfig(
			context.WithoutCancel(ctx),
			config.WithRegion(c.Region),
			config.WithHTTPClient(transport),
		)
		if err != nil {
			c.err = fmt.Errorf("the AWS settings cannot be read: %w; check AWS_PROFILE and the files in ~/.aws", err)
			return
		}
		c.client = s3.NewFromConfig(settings, func(o *s3.Options) {
			if c.Endpoint != "" {
				o.BaseEndpoint = &c.Endpoint
			}
			// Servers other than Amazon's seldom have a host name for each bucket.
			o.UsePathStyle = o.BaseEndpoint != nil
			o.Region = cmp.Or(o.Region, "us-east-1")
			o.DisableLogOutputChecksumValidationSkipped = true
			o.Retryer = retry.NewStandard(func(r *retry.StandardOptions) {
				r.MaxAttempts = maxAttempts
				r.MaxBackoff = maxBackoff
				r.RateLimiter = ratelimit.None
			})
		})
	})
	return c.client, c.err
}

// errorCode returns S3's code for an error, or "" if the error is not an answer from the server.
func errorCode(err error) string {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return refusal.ErrorCode()
	}
	return ""
}

// explain adds the location and the likely fix to an error. A missing bucket does not give fs.ErrNotExist, so that it
// cannot be mistaken for an empty bucket.
func explain(location string, err error) error {
	if err == nil {
		return nil
	}
	switch errorCode(err) {
	case "NoSuchKey", "NotFound":
		return fmt.Errorf("%s: %w", location, fs.ErrNotExist)
	case "NoSuchBucket":
		return fmt.Errorf("%s: there is no such bucket; create it, or correct the location or the endpoint", location)
	case "AccessDenied", "Forbidden", "InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken":
		return fmt.Errorf(
			"%s: the storage refuses access (%s); check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, "+
				"or the role's rights",
			location,
			errorCode(err),
		)
	case "PermanentRedirect", "AuthorizationHeaderMalformed":
		return fmt.Errorf("%s: the bucket is in another region; set `storage.region` or AWS_REGION", location)
	case "":
		return fmt.Errorf("%s: %w; check the endpoint, and that there are credentials", location, err)
	}
	return fmt.Errorf("%s: %w", location, err)
}
