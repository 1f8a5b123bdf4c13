package objects

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"
)

const (
	partBytes    = 8 << 20
	partsAtOnce  = 4
	abortTimeout = 30 * time.Second
)

// Confirm checks that an object is encrypted at least as strongly as e and as its bucket's default. If it is not,
// Confirm removes it and fails.
func (c *Client) Confirm(ctx context.Context, location string, e Encryption) error {
	e, err := c.Strengthen(ctx, location, e)
	if err != nil {
		return err
	}
	return c.confirm(ctx, location, e, "")
}

// confirm removes an object and fails if the server ignored the requested encryption, as some do without an error.
func (c *Client) confirm(
	ctx context.Context,
	location string,
	e Encryption,
	reported types.ServerSideEncryption,
) error {
	if e.isMetBy(reported) {
		return nil
	}
	bucket, key := split(location)
	head, err := c.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: bucket, Key: key})
	if err == nil && e.isMetBy(head.ServerSideEncryption) {
		return nil
	}
	refusal := fmt.Errorf(
		"%s: the storage did not encrypt it with %s; turn server-side encryption on there, or change `sse`",
		location,
		e.Algorithm,
	)
	return errors.Join(cmp.Or(explain(location, err), refusal), c.Remove(context.WithoutCancel(ctx), location))
}

// PutNew writes an object, or fails with fs.ErrExist if there is one. It may also fail that way if its first attempt
// succeeded but the answer was lost.
func (c *Client) PutNew(ctx context.Context, location string, content []byte, e Encryption) error {
	return c.put(ctx, location, content, e, aws.String("*"))
}

func (c *Client) put(ctx context.Context, location string, content []byte, e Encryption, ifNoneMatch *string) error {
	api, err := c.api(ctx)
	if err != nil {
		return err
	}
	if e, err = c.Strengthen(ctx, location, e); err != nil {
		return err
	}
	in := &s3.PutObjectInput{Body: bytes.NewReader(content), IfNoneMatch: ifNoneMatch}
	in.Bucket, in.Key = split(location)
	in.ServerSideEncryption, in.SSEKMSKeyId = e.headers()
	response, err := api.PutObject(ctx, in)
	if errorCode(err) == "PreconditionFailed" || errorCode(err) == "ConditionalRequestConflict" {
		return fmt.Errorf("%s: %w", location, fs.ErrExist)
	}
	if err != nil {
		return explain(location, err)
	}
	return c.confirm(ctx, location, e, response.ServerSideEncryption)
}

// Writer makes an object that appears whole, once Close succeeds, or not at all. A large one goes up in parts.
// Unlike the SDK's uploader it keeps no pool of buffers, since a step has all its files open until the last is written.
type Writer struct {
	client     *Client
	ctx        context.Context
	location   string
	encryption Encryption

	buffer   []byte
	upload   *s3.CreateMultipartUploadOutput
	parts    []*types.CompletedPart
	sending  *errgroup.Group
	partsCtx context.Context // is cancelled once a part has failed
	err      error
}

// Create starts an object, which replaces any at that location.
func (c *Client) Create(ctx context.Context, location string, e Encryption) *Writer {
	w := &Writer{client: c, ctx: ctx, location: location, encryption: e}
	w.sending, w.partsCtx = errgroup.WithContext(ctx)
	w.sending.SetLimit(partsAtOnce)
	return w
}

func (w *Writer) Write(p []byte) (written int, _ error) {
	for written < len(p) && w.err == nil {
		// Parts grow, since an upload has at most 10,000.
		size := partBytes * (1 + len(w.parts)/500)
		n := min(len(p)-written, size-len(w.buffer))
		if w.buffer == nil && len(w.parts) > 0 {
			w.buffer = make([]byte, 0, size)
		}
		w.buffer = append(w.buffer, p[written:written+n]...)
		written += n
		if len(w.buffer) == size {
			w.err = explain(w.location, w.sendPart())
		}
	}
	return written, w.err
}

func (w *Writer) sendPart() error {
	api, err := w.client.api(w.ctx)
	if err != nil {
		return err
	}
	if err := context.Cause(w.partsCtx); err != nil {
		return err
	}
	bucket, key := split(w.location)
	if w.upload == nil {
		if w.encryption, err = w.client.Strengthen(w.ctx, w.location, w.encryption); err != nil {
			return err
		}
		in := &s3.CreateMultipartUploadInput{Bucket: bucket, Key: key}
		in.ServerSideEncryption, in.SSEKMSKeyId = w.encryption.headers()
		if api.Options().RequestChecksumCalculation != aws.RequestChecksumCalculationWhenRequired {
			in.ChecksumAlgorithm = types.ChecksumAlgorithmCrc32 // which the SDK then sends with each part
		}
		if w.upload, err = api.CreateMultipartUpload(w.ctx, in); err != nil {
			return err
		}
	}
	part := &types.CompletedPart{PartNumber: aws.Int32(int32(len(w.parts) + 1))}
	w.parts = append(w.parts, part)
	content := w.buffer
	w.buffer = nil
	w.sending.Go(func() error {
		response, err := api.UploadPart(w.partsCtx, &s3.UploadPartInput{
			Bucket:     bucket,
			Key:        key,
			UploadId:   w.upload.UploadId,
			PartNumber: part.PartNumber,
			Body:       bytes.NewReader(content),
		})
		if err != nil {
			return err
		}
		part.ETag, part.ChecksumCRC32 = response.ETag, response.ChecksumCRC32
		return nil
	})
	return nil
}

// Close completes the object, or aborts it after any failure.
func (w *Writer) Close() error {
	var err error
	switch {
	case w.err != nil:
		err = w.err
	case w.upload == nil:
		err = w.client.put(w.ctx, w.location, w.buffer, w.encryption, nil)
	default:
		err = w.complete()
	}
	return errors.Join(err, w.Abort())
}

func (w *Writer) complete() (err error) {
	if len(w.buffer) > 0 {
		err = w.sendPart()
	}
	if partErr := w.sending.Wait(); partErr != nil {
		return explain(w.location, partErr)
	}
	if err != nil {
		return explain(w.location, err)
	}
	in := &s3.CompleteMultipartUploadInput{
		UploadId:        w.upload.UploadId,
		MultipartUpload: &types.CompletedMultipartUpload{},
	}
	in.Bucket, in.Key = split(w.location)
	for _, part := range w.parts {
		in.MultipartUpload.Parts = append(in.MultipartUpload.Parts, *part)
	}
	response, err := w.client.client.CompleteMultipartUpload(w.ctx, in)
	if err != nil {
		return explain(w.location, err)
	}
	w.upload = nil
	return w.client.confirm(w.ctx, w.location, w.encryption, response.ServerSideEncryption)
}

// Abort gives up the object and its parts, even if the context has ended.
func (w *Writer) Abort() error {
	_ = w.sending.Wait() // a part that arrives after the abort would stay
	upload := w.upload
	w.upload = nil
	w.buffer = nil
	w.err = fs.ErrClosed
	if upload == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(w.ctx), abortTimeout)
	defer cancel()
	return w.client.Abort(ctx, Upload{Location: w.location, ID: *upload.UploadId})
}
