package objects

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

const (
	blockBytes  = 2 << 20
	blocksAhead = 6
	// bodyAttempts limits the tries of a request whose response body breaks off. The SDK does not retry those.
	bodyAttempts = 4
)

// objectRange is a byte range of an object, with the object's total size and ETag.
type objectRange struct {
	content []byte
	total   int64
	etag    string
}

// get reads a byte range. If etag is set, it fails unless the object still has that ETag.
func (c *Client) get(ctx context.Context, location, etag string, start, length int64) (got objectRange, err error) {
	api, err := c.api(ctx)
	if err != nil {
		return got, err
	}
	in := &s3.GetObjectInput{Range: aws.String(fmt.Sprintf("bytes=%d-%d", start, start+length-1))}
	in.Bucket, in.Key = split(location)
	if etag != "" {
		in.IfMatch = &etag
	}
	for attempt, brokeOff := 0, true; attempt < bodyAttempts && brokeOff; attempt++ {
		got, brokeOff, err = getOnce(ctx, api, in, length)
	}
	switch {
	case errorCode(err) == "InvalidRange" && start == 0:
		return objectRange{}, nil // it is empty
	case errorCode(err) == "PreconditionFailed":
		return got, fmt.Errorf("%s changed while it was read; run again once it is complete", location)
	case err == nil && int64(len(got.content)) != min(length, got.total-start):
		return got, fmt.Errorf("%s: the storage answered with another range than it was asked for", location)
	}
	return got, explain(location, err)
}

func getOnce(
	ctx context.Context,
	api *s3.Client,
	in *s3.GetObjectInput,
	limit int64,
) (got objectRange, brokeOff bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*responseTimeout)
	defer cancel()
	response, err := api.GetObject(ctx, in)
	if err != nil {
		return got, false, err
	}
	defer response.Body.Close() //nolint:errcheck // it was only read
	got.total, got.etag = aws.ToInt64(response.ContentLength), aws.ToString(response.ETag)
	if response.ContentLength == nil || got.total > limit {
		return got, false, fmt.Errorf("the storage does not answer with ranges")
	}
	got.content = make([]byte, got.total)
	if _, total, ranged := strings.Cut(aws.ToString(response.ContentRange), "/"); ranged {
		if got.total, err = strconv.ParseInt(total, 10, 64); err != nil {
			return got, false, err
		}
	}
	_, err = io.ReadFull(response.Body, got.content)
	return got, err != nil, err
}

// File reads an object as it was when it was opened. It fetches blocks, and reads ahead when they are used in order, so
// that small reads, such as those of decryption, share a request. ReadAt may be called concurrently.
type File struct {
	*io.SectionReader
	ETag   string
	cancel context.CancelFunc
	blocks *blocks
}

// Open fails with fs.ErrNotExist if there is no such object. It fetches the first block, so reading a small object
// needs no further request.
func (c *Client) Open(ctx context.Context, location string) (*File, error) {
	first, err := c.get(ctx, location, "", 0, blockBytes)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	firstBlock := block{index: 0, content: func() ([]byte, error) { return first.content, nil }}
	b := &blocks{size: first.total, recent: []block{firstBlock}}
	b.fetch = func(index int64) ([]byte, error) {
		got, err := c.get(ctx, location, first.etag, index*blockBytes, blockBytes)
		if err == nil && got.total != first.total {
			err = fmt.Errorf("%s changed while it was read", location)
		}
		return got.content, err
	}
	return &File{
		SectionReader: io.NewSectionReader(b, 0, first.total),
		ETag:          first.etag,
		cancel:        cancel,
		blocks:        b,
	}, nil
}

// Close ends the requests that are under way.
func (f *File) Close() error {
	f.cancel()
	f.blocks.lock.Lock()
	defer f.blocks.lock.Unlock()
	f.blocks.recent = nil
	return nil
}

type block struct {
	index   int64
	content func() ([]byte, error) // waits until the block has been fetched
}

// blocks is a cache of the most recently used blocks of one object.
type blocks struct {
	size  int64
	fetch func(index int64) ([]byte, error)

	lock   sync.Mutex
	recent []block // the last used comes last
}

// ReadAt does not check for the object's end, since the section reader around it does.
func (b *blocks) ReadAt(p []byte, offset int64) (n int, _ error) {
	for n < len(p) {
		at := offset + int64(n)
		content, err := b.request(at / blockBytes)()
		if err != nil {
			return n, err
		}
		n += copy(p[n:], content[at%blockBytes:])
	}
	return n, nil
}

// request starts to fetch a block, and the following ones if reading is sequential. It returns a function that waits
// for the block.
func (b *blocks) request(index int64) func() ([]byte, error) {
	b.lock.Lock()
	defer b.lock.Unlock()
	inOrder := b.find(index-1) >= 0
	wanted := b.use(index)
	for next := index + 1; inOrder && next <= index+blocksAhead && next*blockBytes < b.size; next++ {
		b.use(next)
	}
	// The engine reads with all cores, each at a different offset, so keep a block for each.
	if extra := len(b.recent) - 2*blocksAhead - runtime.GOMAXPROCS(0); extra > 0 {
		b.recent = slices.Delete(b.recent, 0, extra)
	}
	return wanted.content
}

func (b *blocks) find(index int64) int {
	return slices.IndexFunc(b.recent, func(known block) bool { return known.index == index })
}

// use marks a block as the most recently used, and starts to fetch it if it is not cached.
func (b *blocks) use(index int64) (used block) {
	if at := b.find(index); at >= 0 {
		used = b.recent[at]
		b.recent = slices.Delete(b.recent, at, at+1)
	} else {
		used = block{index, sync.OnceValues(func() ([]byte, error) { return b.fetch(index) })}
		go used.content() //nolint:errcheck // whoever needs the block gets the error
	}
	b.recent = append(b.recent, used)
	return used
}
