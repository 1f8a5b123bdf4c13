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
	// bodyAttempts is for answers that break off, which the SDK does not try again.
	bodyAttempts = 4
)

// stretch is a part of an object of total bytes.
type stretch struct {
	content []byte
	total   int64
	etag    string
}

func (c *Client) get(ctx context.Context, location, etag string, start, length int64) (got stretch, err error) {
	api, err := c.api(ctx)
	if err != nil {
		return got, err
	}
	in := &s3.GetObjectInput{Range: aws.String(fmt.Sprintf("bytes=%d-%d", start, start+length-1))}
	if in.Bucket, in.Key = split(location); etag != "" {
		in.IfMatch = &etag
	}
	for attempt, brokeOff := 0, true; attempt < bodyAttempts && brokeOff; attempt++ {
		got, brokeOff, err = getOnce(ctx, api, in, length)
	}
	switch {
	case code(err) == "InvalidRange" && start == 0:
		return stretch{}, nil // it is empty
	case code(err) == "PreconditionFailed":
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
) (got stretch, brokeOff bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*patience)
	defer cancel()
	answer, err := api.GetObject(ctx, in)
	if err != nil {
		return got, false, err
	}
	defer answer.Body.Close() //nolint:errcheck // it was only read
	got.total, got.etag = aws.ToInt64(answer.ContentLength), aws.ToString(answer.ETag)
	if answer.ContentLength == nil || got.total > limit {
		return got, false, fmt.Errorf("the storage does not answer with ranges")
	}
	got.content = make([]byte, got.total)
	if _, total, ranged := strings.Cut(aws.ToString(answer.ContentRange), "/"); ranged {
		if got.total, err = strconv.ParseInt(total, 10, 64); err != nil {
			return got, false, err
		}
	}
	_, err = io.ReadFull(answer.Body, got.content)
	return got, err != nil, err
}

// File is an object as it was when it was opened. It is fetched in blocks, and ahead of a reader that goes through it in order,
// so that small reads, such as those that unseal, share a request. ReadAt may be called concurrently.
type File struct {
	*io.SectionReader
	ETag   string
	cancel context.CancelFunc
	blocks *blocks
}

// Open fails with fs.ErrNotExist if there is no such object. A small one takes no further request.
func (c *Client) Open(ctx context.Context, location string) (*File, error) {
	first, err := c.get(ctx, location, "", 0, blockBytes)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	b := &blocks{size: first.total, recent: []block{{0, func() ([]byte, error) { return first.content, nil }}}}
	b.fetch = func(index int64) ([]byte, error) {
		got, err := c.get(ctx, location, first.etag, index*blockBytes, blockBytes)
		if err == nil && got.total != first.total {
			err = fmt.Errorf("%s changed while it was read", location)
		}
		return got.content, err
	}
	return &File{io.NewSectionReader(b, 0, first.total), first.etag, cancel, b}, nil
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
	content func() ([]byte, error) // waits for it
}

type blocks struct {
	size  int64
	fetch func(index int64) ([]byte, error)

	lock   sync.Mutex
	recent []block // the last used comes last
}

// ReadAt is given no range beyond the end by the section reader around it.
func (b *blocks) ReadAt(p []byte, offset int64) (n int, _ error) {
	for n < len(p) {
		at := offset + int64(n)
		content, err := b.await(at / blockBytes)()
		if err != nil {
			return n, err
		}
		n += copy(p[n:], content[at%blockBytes:])
	}
	return n, nil
}

func (b *blocks) await(index int64) func() ([]byte, error) {
	b.lock.Lock()
	defer b.lock.Unlock()
	inOrder, wanted := b.find(index-1) >= 0, b.use(index)
	for next := index + 1; inOrder && next <= index+blocksAhead && next*blockBytes < b.size; next++ {
		b.use(next)
	}
	// The engine reads with all cores, each in a place of its own.
	if extra := len(b.recent) - 2*blocksAhead - runtime.GOMAXPROCS(0); extra > 0 {
		b.recent = slices.Delete(b.recent, 0, extra)
	}
	return wanted.content
}

func (b *blocks) find(index int64) int {
	return slices.IndexFunc(b.recent, func(known block) bool { return known.index == index })
}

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
