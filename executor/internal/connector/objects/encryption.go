package objects

import (
	"bytes"
	"cmp"
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// The algorithms of server-side encryption, as S3 names them.
const (
	SSES3   = "AES256"
	SSEKMS  = "aws:kms"
	DSSEKMS = "aws:kms:dsse"
)

var strength = map[string]int{SSES3: 1, SSEKMS: 2, DSSEKMS: 3}

// Encryption is the weakest server-side encryption that an object may have. The zero value leaves it to the bucket.
type Encryption struct {
	Algorithm string
	// KeyID names a KMS key. If it is "", the bucket's key is used, or else the account's.
	KeyID string
}

func (e Encryption) headers() (algorithm types.ServerSideEncryption, key *string) {
	if e.KeyID != "" {
		key = &e.KeyID
	}
	return types.ServerSideEncryption(e.Algorithm), key
}

func (e Encryption) isMetBy(algorithm types.ServerSideEncryption) bool {
	return strength[string(algorithm)] >= strength[e.Algorithm]
}

// Strengthen raises an encryption to the default of a location's bucket. This is needed because a request that names an
// encryption overrides the default, even with a weaker algorithm, or with the account's key in place of the bucket's.
func (c *Client) Strengthen(ctx context.Context, location string, e Encryption) (Encryption, error) {
	if e.Algorithm == "" {
		return e, nil
	}
	fallback, err := c.defaultEncryption(ctx, location)
	if err != nil || strength[fallback.Algorithm] < strength[SSEKMS] {
		return e, err
	}
	if strength[fallback.Algorithm] > strength[e.Algorithm] {
		e.Algorithm = fallback.Algorithm
	}
	e.KeyID = cmp.Or(e.KeyID, fallback.KeyID)
	return e, nil
}

// bucketDefaultTTL is how long a bucket's default encryption is cached.
const bucketDefaultTTL = time.Minute

type bucketDefault struct {
	Encryption
	asked time.Time
}

func (c *Client) defaultEncryption(ctx context.Context, location string) (Encryption, error) {
	bucket, _ := split(location)
	if known, ok := c.defaults.Load(*bucket); ok && time.Since(known.(bucketDefault).asked) < bucketDefaultTTL {
		return known.(bucketDefault).Encryption, nil
	}
	api, err := c.api(ctx)
	if err != nil {
		return Encryption{}, err
	}
	var found Encryption
	response, err := api.GetBucketEncryption(ctx, &s3.GetBucketEncryptionInput{Bucket: bucket})
	switch {
	case err == nil:
		found = defaultIn(response.ServerSideEncryptionConfiguration)
	case errorCode(err) == "ServerSideEncryptionConfigurationNotFoundError":
	case errorCode(err) == "":
		return found, explain(location, err)
	default:
		if found, err = c.probeDefault(ctx, location); err != nil {
			return found, err
		}
	}
	c.defaults.Store(*bucket, bucketDefault{found, time.Now()})
	return found, nil
}

func defaultIn(settings *types.ServerSideEncryptionConfiguration) Encryption {
	if settings == nil {
		return Encryption{}
	}
	for _, rule := range settings.Rules {
		if apply := rule.ApplyServerSideEncryptionByDefault; apply != nil {
			return Encryption{Algorithm: string(apply.SSEAlgorithm), KeyID: aws.ToString(apply.KMSMasterKeyID)}
		}
	}
	return Encryption{}
}

// probeDefault finds a bucket's default encryption for a user who may not read the bucket's settings. It writes an
// empty object next to a location, and sees how the server encrypts it.
func (c *Client) probeDefault(ctx context.Context, beside string) (Encryption, error) {
	location := beside + ".trial"
	bucket, key := split(location)
	response, err := c.client.PutObject(ctx, &s3.PutObjectInput{Bucket: bucket, Key: key, Body: bytes.NewReader(nil)})
	if errorCode(err) == "AccessDenied" {
		return Encryption{}, nil // the bucket's policy requires requests to name an encryption, and will check it
	}
	if err != nil {
		return Encryption{}, explain(beside, err)
	}
	found := Encryption{Algorithm: string(response.ServerSideEncryption), KeyID: aws.ToString(response.SSEKMSKeyId)}
	return found, c.Remove(context.WithoutCancel(ctx), location)
}
