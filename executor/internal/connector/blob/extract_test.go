package blob_test

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/sluice-data/sluice/executor/internal/connector/blob"
	"github.com/sluice-data/sluice/executor/internal/connector/blob/blobtest"
)

func TestExtract(t *testing.T) {
	var drawing bytes.Buffer
	if err := png.Encode(&drawing, image.NewGray(image.Rect(0, 0, 3, 2))); err != nil {
		t.Fatal(err)
	}
	photo := blobtest.Photo("2020:05:01 12:30:00", true)
	for content, want := range map[string]string{
		string(photo):                     "image/jpeg 8x6 2020-05-01 12:30:00 &{48.5 -9.25} true true",
		string(blobtest.Photo("", false)): "image/jpeg 8x6 0001-01-01 00:00:00 <nil> false false",
		string(photo[:30]):                "image/jpeg 0x0 0001-01-01 00:00:00 <nil> true true",
		drawing.String():                  "image/png 3x2 0001-01-01 00:00:00 <nil> false false",
		"%PDF-1.7\n":                      "application/pdf 0x0 0001-01-01 00:00:00 <nil> false false",
		"":                                "text/plain 0x0 0001-01-01 00:00:00 <nil> false false",
	} {
		m := blob.Extract([]byte(content))
		got := fmt.Sprintf(
			"%s %dx%d %s %v %t %t",
			m.MediaType,
			m.Width,
			m.Height,
			m.CapturedAt.Format(time.DateTime),
			m.Position,
			m.MayBeDated,
			m.MayBeLocated,
		)
		if got != want {
			t.Errorf("got %s\nwant %s", got, want)
		}
	}
}

func TestADamagedImageStillHasItsSizeAndNoHiddenPosition(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		photo := blobtest.Photo("2020:05:01 12:30:00", true)
		for range 1 + random.IntN(4) {
			photo[random.IntN(220)] = byte(random.Uint32())
		}
		if m := blob.Extract(photo); m.Size != len(photo) || m.Position != nil && !m.MayBeLocated {
			t.Fatalf("%x gives %+v", photo, m)
		}
	}
}
