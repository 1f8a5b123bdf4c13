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
	partBytes     = 8 << 20
	partsAtOnce   = 4
	abortPatience = 30 * time.Second
)

// Confirm fails if an object is encrypted more weakly than is asked or than its bucket's default, and then removes it.
func (c *Client) Confirm(ctx context.Context, location string, e Encryption) error {
	e, err := c.Strengthen(ctx, location, e)
	if err != nil {
		return err
	}
	return c.confirm(ctx, location, e, "")
}

// confirm takes an object away again if the server has passed over the encryption, as some do without a word.
func (c *Client) confirm(
	ctx context.Context,
	location string,
	e Encryption,
	answered types.ServerSideEncryption,
) error {
	if e.isMetBy(answered) {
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

// PutNew writes an object, or fails with fs.ErrExist. So it may after a lost answer, when the object is its own.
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
	answer, err := api.PutObject(ctx, in)
	if code(err) == "PreconditionFailed" || code(err) == "ConditionalRequestConflict" {
		return fmt.Errorf("%s: %w", location, fs.ErrExist)
	} else if err != nil {
		return explain(location, err)
	}
	return c.confirm(ctx, location, e, answer.ServerSideEncryption)
}

// Writer makes an object that appears whole, once Close succeeds, or not at all. A large one goes up in parts.
// Unlike the SDK's uploader it keeps no pool of buffers, since a step has all its files open until the last is written.
type Writer struct {
	client     *Client
	ctx        context.Context
	location   string
	encryption Encryption

	buffer  []byte
	upload  *s3.CreateMultipartUploadOutput
	parts   []*types.CompletedPart
	sending *errgroup.Group
	failing context.Context // ends once a part has failed
	err     error
}

// Create starts an object, which replaces any at that location.
func (c *Client) Create(ctx context.Context, location string, e Encryption) *Writer {
	w := &Writer{client: c, ctx: ctx, location: location, encryption: e}
	w.sending, w.failing = errgroup.WithContext(ctx)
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
		if w.buffer, written = append(w.buffer, p[written:written+n]...), written+n; len(w.buffer) == size {
			w.err = explain(w.location, w.sendPart())
		}
	}
	return written, w.err
}

func (w *Writer) sendPart() error {
	api, err := w.client.api(w.ctx)
	if err = cmp.Or(err, context.Cause(w.failing)); err != nil {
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
	part, content := &types.CompletedPart{PartNumber: aws.Int32(int32(len(w.parts) + 1))}, w.buffer
	w.parts, w.buffer = append(w.parts, part), nil
	w.sending.Go(func() error {
		answer, err := api.UploadPart(w.failing, &s3.UploadPartInput{
			Bucket:     bucket,
			Key:        key,
			UploadId:   w.upload.UploadId,
			PartNumber: part.PartNumber,
			Body:       bytes.NewReader(content),
		})
		if err == nil {
			part.ETag, part.ChecksumCRC32 = answer.ETag, answer.ChecksumCRC32
		}
		return err
	})
	return nil
}

// Close completes the object, or aborts it after any failure.
func (w *Writer) Close() error {
	err := w.err
	if err == nil && w.upload == nil {
		err = w.client.put(w.ctx, w.location, w.buffer, w.encryption, nil)
	} else if err == nil {
		err = w.complete()
	}
	return errors.Join(err, w.Abort())
}

func (w *Writer) complete() (err error) {
	if len(w.buffer) > 0 {
		err = w.sendPart()
	}
	if err = cmp.Or(w.sending.Wait(), err); err != nil {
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
	answer, err := w.client.client.CompleteMultipartUpload(w.ctx, in)
	if err != nil {
		return explain(w.location, err)
	}
	w.upload = nil
	return w.client.confirm(w.ctx, w.location, w.encryption, answer.ServerSideEncryption)
}

// Abort gives up the object and its parts, even if the context has ended.
func (w *Writer) Abort() error {
	_ = w.sending.Wait() // a part that arrives after the abort would stay
	upload := w.upload
	if w.upload, w.buffer, w.err = nil, nil, fs.ErrClosed; upload == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(w.ctx), abortPatience)
	defer cancel()
	return w.client.Abort(ctx, Upload{Location: w.location, ID: *upload.UploadId})
}
