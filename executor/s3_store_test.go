//go:build integration

package executor_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"golang.org/x/sync/errgroup"

	"github.com/sluice-data/sluice/executor/internal/connector/objects"
	"github.com/sluice-data/sluice/executor/internal/connector/s3test"
	"github.com/sluice-data/sluice/executor/internal/lake/storage"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

func randomBytes(size int) []byte {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content) // it never fails
	return content
}

func wantFile(t *testing.T, store storage.Store, location string, want []byte) {
	t.Helper()
	got, err := storage.ReadFile(t.Context(), store, location)
	projecttest.Must(t, err)
	if !bytes.Equal(got, want) {
		t.Errorf("%s has other content, of %d bytes for %d", location, len(got), len(want))
	}
}

func theStoreKeepsItsContract(t *testing.T, s *peers) {
	ctx, kms := t.Context(), storage.Encryption{Algorithm: objects.SSEKMS, KeyID: s3test.KMSKey}
	open := storage.Place{Root: "s3://lake/store"}
	store := storage.S3(&objects.Client{}, storage.Layout{
		Areas: storage.Areas{
			Open: open,
			Protected: storage.Place{
				Root:       "s3://vault/store",
				Encryption: storage.Encryption{Algorithm: objects.SSES3},
			},
		},
		Zones: map[string]storage.Areas{
			"raw": {Open: open, Protected: storage.Place{Root: "s3://zones/store", Encryption: kms}},
		},
	})
	staged := store.Root() + "/protected/delivery/t/staged-1"
	got := store.Locate(staged)
	if got != "s3://vault/store/protected/delivery/t/staged-1" ||
		store.Encryption(store.Root()+"/protected/raw/t") != kms {
		t.Errorf("it is at %s", got)
	}
	// The files are empty, small enough for one request, and large enough for three parts.
	for _, content := range [][]byte{{}, randomBytes(1000), randomBytes(17<<20 + 5)} {
		for folder, encryption := range map[string]string{"open/delivery": "", "protected/delivery": objects.SSES3, "protected/raw": objects.SSEKMS} {
			from, to := staged+"/deep/a b+ü%.parquet", fmt.Sprintf(
				"%s/%s/t/data/%d",
				store.Root(),
				folder,
				len(content),
			)
			projecttest.Must(t, storage.WriteFile(ctx, store, from, content))
			listed, err := store.List(ctx, staged)
			if err != nil || len(listed) != 1 || listed[0].Location != store.Locate(from) {
				t.Fatal(listed, err)
			}
			projecttest.Must(t, store.Move(ctx, from, to))
			wantFile(t, store, to, content)
			head, err := s.Client.HeadObject(
				ctx,
				&s3.HeadObjectInput{
					Bucket: &strings.Split(store.Locate(to), "/")[2],
					Key:    &strings.SplitN(to, "/", 4)[3],
				},
			)
			projecttest.Must(t, err)
			if string(head.ServerSideEncryption) != encryption {
				t.Errorf("%s is encrypted with %q", to, head.ServerSideEncryption)
			}
			if _, err := store.Open(ctx, from); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("what was moved gives %v", err)
			}
		}
	}
	small, err := store.Open(ctx, store.Root()+"/protected/raw/t/data/1000")
	projecttest.Must(t, err)
	projecttest.Must(t, iotest.TestReader(small, randomBytes(1000)))

	claimed := store.Root() + "/open/raw/t/log/0"
	projecttest.Must(t, store.Claim(ctx, claimed, []byte("first")))
	if err := store.Claim(ctx, claimed, []byte("second")); !errors.Is(err, fs.ErrExist) {
		t.Errorf("a second claim gives %v", err)
	}
	wantFile(t, store, claimed, []byte("first"))

	const overAPage = 1005
	var writers errgroup.Group
	writers.SetLimit(8)
	for i := range overAPage {
		writers.Go(func() error { return storage.WriteFile(ctx, store, fmt.Sprint(staged, "/", i), nil) })
	}
	projecttest.Must(t, writers.Wait())
	if listed, err := store.List(ctx, staged); err != nil || len(listed) != overAPage {
		t.Fatalf("%d files are listed: %v", len(listed), err)
	}
	projecttest.Must(t, store.RemoveAll(ctx, staged))
	if left := s.List(store.Locate(staged)); len(left) > 0 {
		t.Errorf("%d files are left", len(left))
	}
}

// requestsAreTriedAgain puts a proxy before the server, which fails requests as a test tells it to.
func requestsAreTriedAgain(t *testing.T, s *peers) {
	target, err := url.Parse(s.Endpoint)
	projecttest.Must(t, err)
	var failed sync.Map
	var refuseParts, dropEncryption atomic.Bool
	var gets atomic.Int64
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.ErrorLog = log.New(io.Discard, "", 0) // it would log each cancelled request
	forward.ModifyResponse = func(r *http.Response) error {
		if dropEncryption.Load() {
			r.Header.Del("X-Amz-Server-Side-Encryption")
		}
		return nil
	}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		second, ranged := r.URL.Query().Get("partNumber") == "2", r.Header.Get("Range")
		_, again := failed.LoadOrStore(r.Method+r.URL.String()+ranged, true)
		if ranged != "" {
			gets.Add(1)
		}
		switch {
		case second && (!again || refuseParts.Load()):
			_, _ = io.Copy(io.Discard, r.Body)
			w.WriteHeader(
				map[bool]int{false: http.StatusServiceUnavailable, true: http.StatusForbidden}[refuseParts.Load()],
			)
		case strings.HasPrefix(ranged, "bytes=0-") && !again:
			w.Header().Set("Content-Length", "1000")
			_, _ = io.WriteString(w, "it breaks off")
		default:
			forward.ServeHTTP(w, r)
		}
	}))
	defer proxy.Close()
	ctx, client, content := t.Context(), &objects.Client{Endpoint: proxy.URL}, randomBytes(17<<20)
	store := storage.S3(client, storage.Layout{Areas: storage.Areas{
		Open: storage.Place{
			Root: "s3://lake/faults",
		},
		Protected: storage.Place{Root: "s3://lake/faults", Encryption: storage.Encryption{Algorithm: objects.SSES3}},
	}})
	folder := store.Root() + "/open/raw/t/data/"
	projecttest.Must(t, storage.WriteFile(ctx, store, folder+"whole", content))
	file, err := store.Open(ctx, folder+"whole")
	projecttest.Must(t, err)
	var read bytes.Buffer
	_, err = io.Copy(struct{ io.Writer }{&read}, file)
	projecttest.Must(t, errors.Join(err, file.Close()))
	if !bytes.Equal(read.Bytes(), content) || gets.Load() != 10 {
		t.Errorf("%d bytes were read in %d requests, want one for each block and one retry", read.Len(), gets.Load())
	}

	cancelled, cancel := context.WithCancel(ctx)
	w, err := store.Create(cancelled, folder+"cancelled")
	projecttest.Must(t, err)
	_, err = w.Write(content[:9<<20])
	projecttest.Must(t, err)
	if listed, err := store.List(ctx, store.Root()); err != nil || len(listed) != 2 {
		t.Errorf("an unfinished upload is not listed: %v, %v", listed, err)
	}
	cancel()
	projecttest.WantError(t, w.Close(), "canceled")
	refuseParts.Store(true)
	projecttest.WantError(t, storage.WriteFile(ctx, store, folder+"refused", content), "refuses access")
	dropEncryption.Store(true)
	projecttest.WantError(
		t,
		storage.WriteFile(ctx, store, store.Root()+"/protected/raw/t/data/clear", content[:10]),
		"did not encrypt",
	)
	if listed, err := store.List(ctx, store.Root()); err != nil || len(listed) != 1 {
		t.Errorf("failed writes have left something: %v, %v", listed, err)
	}
}
