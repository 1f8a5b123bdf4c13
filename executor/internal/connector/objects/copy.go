package objects

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// maxCopyBytes is the most that a server copies in one request.
const maxCopyBytes = 5 << 30

// Copy asks the server to copy an object. If the object is too large for that, or the copy's last bytes differ from the
// original's, the content is copied through this process. The check is needed because SeaweedFS 4.18 damages a copy
// that it encrypts with a KMS key, and reports success.
func (c *Client) Copy(ctx context.Context, from, to string, e Encryption) error {
	original, err := c.Stat(ctx, from)
	if err != nil {
		return err
	}
	if e, err = c.Strengthen(ctx, to, e); err != nil {
		return err
	}
	if original.Size <= maxCopyBytes {
		source := strings.NewReplacer("%2F", "/", "+", "%20").Replace(url.QueryEscape(strings.TrimPrefix(from, scheme)))
		in := &s3.CopyObjectInput{CopySource: &source}
		in.Bucket, in.Key = split(to)
		in.ServerSideEncryption, in.SSEKMSKeyId = e.headers()
		response, err := c.client.CopyObject(ctx, in)
		if err != nil {
			return explain(to, err)
		}
		if err := c.confirm(ctx, to, e, response.ServerSideEncryption); err != nil {
			return err
		}
		if c.sameTail(ctx, from, to, original.Size) {
			return nil
		}
	}
	content, err := c.Open(ctx, from)
	if err != nil {
		return err
	}
	defer content.Close() //nolint:errcheck // it only frees memory
	w := c.Create(ctx, to, e)
	if _, err := io.Copy(w, content); err != nil {
		return errors.Join(err, w.Abort())
	}
	return w.Close()
}

// sameTail reports whether two objects have the same size and the same last bytes.
func (c *Client) sameTail(ctx context.Context, a, b string, size int64) bool {
	const length = 256
	first, errFirst := c.get(ctx, a, "", max(0, size-length), length)
	second, errSecond := c.get(ctx, b, "", max(0, size-length), length)
	return errFirst == nil && errSecond == nil && first.total == second.total &&
		bytes.Equal(first.content, second.content)
}
