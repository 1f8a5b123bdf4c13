package load_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/connector/blob/blobtest"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/policy"
)

const streetScenes = `
users: {kim: {roles: [data_scientist]}}
sources:
  photos:
    blobs: photos/**
    name_pattern: photos/(?P<driver>[0-9]+)/
    columns: {driver: {class: identifier, subject: driver, type: integer}}
  labels:
    file: labels.csv
    columns: {photo: {references: photos.name}, label: public}
pipelines:
  main:
    steps:
      - {from: photos, to: raw.photos, area: protected, mode: append}
      - {from: labels, to: raw.labels, area: protected}
`

func fetchPhoto(p *projecttest.Project, who policy.Principal, name string) ([]byte, error) {
	return p.Service().Reader.Blob(p.T.Context(), who, contract.BlobRequest{Table: "raw.photos", Value: name})
}

func TestAllImagesWithAPedestrianFrom2020(t *testing.T) {
	p := projecttest.New(t, streetScenes)
	crossing := blobtest.Photo("2020:05:01 12:30:00", true)
	p.WriteFile("photos/1/crossing.jpg", string(crossing))
	p.WriteFile("photos/1/older.jpg", string(blobtest.Photo("2019:12:31 23:59:59", false)))
	p.WriteFile(
		"labels.csv",
		"photo,label\nphotos/1/crossing.jpg,pedestrian\nphotos/1/older.jpg,pedestrian\nphotos/2/road.jpg,car\n",
	)
	p.WantRun("ok ok")
	p.WriteFile("photos/2/road.jpg", string(blobtest.Photo("2020:06:01 08:00:00", true)))
	p.WriteFile("photos/2/empty.txt", "")
	p.WantRun("ok unchanged")
	p.WriteFile("photos/2/empty.txt", "")
	p.WantRun("unchanged unchanged")
	p.WantRows(
		`select name, media_type, width, height, latitude, longitude, sha256 = sha256(content) from raw.photos join raw.labels on photo = name
		where label = 'pedestrian' and year(captured_at) = 2020`,
		"photos/1/crossing.jpg image/jpeg 8 6 48.5 -9.25 true",
	)
	for name, class := range map[string]catalog.Class{"latitude": catalog.Quasi, "captured_at": catalog.Quasi, "content": catalog.Unclassified, "size": catalog.Public} {
		if c, _ := p.Describe("raw.photos").Column(name); !c.Has(class) {
			t.Errorf("%s is %v", name, c.Classes)
		}
	}
	for path, content := range p.StateFiles("") {
		if strings.Contains(content, "crossing") || strings.Contains(content, "Exif") {
			t.Errorf("%s has a name or a content in clear", path)
		}
	}

	for name, want := range map[string][]byte{"photos/1/crossing.jpg": crossing, "photos/2/empty.txt": {}} {
		if got, err := fetchPhoto(p, projecttest.Owner, name); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s: %d bytes, %v", name, len(got), err)
		}
	}
	kim, _ := p.Principal("kim")
	_, err := fetchPhoto(p, kim, "photos/1/crossing.jpg")
	if fault.KindOf(err) != fault.Denied ||
		!slices.ContainsFunc(p.AuditTrail(), func(e catalog.AuditEntry) bool { return e.Principal == "kim" }) {
		t.Errorf("without clearance: %v", err)
	}
	p.WriteFile("photos/2/empty.txt", "no longer")
	p.WantRun("ok unchanged")
	_, err = fetchPhoto(p, projecttest.Owner, "photos/2/empty.txt")
	projecttest.WantContains(t, fmt.Sprint(err), "different contents")

	projecttest.WantContains(t, fmt.Sprint(p.Erase("driver", "1").Unreached), "photos/**")
	if _, err := fetchPhoto(p, projecttest.Owner, "photos/1/crossing.jpg"); fault.KindOf(err) != fault.NotFound {
		t.Errorf("after the erasure: %v", err)
	}
	p.WantRows("select photo from raw.labels", "photos/2/road.jpg")
	p.WriteFile("photos/secret.jpg", "")
	failure := p.WantRun("failed unchanged")[0].Error
	if !strings.Contains(failure, "file 5 of photos/**") || strings.Contains(failure, "secret") {
		t.Errorf("the error is: %s", failure)
	}
}

func TestAPositionDoesNotSlipIntoAnOpenArea(t *testing.T) {
	p := projecttest.New(
		t,
		"sources: {photos: {blobs: '*.jpg', columns: {'*': public}}}\npipelines: {main: {steps: [{from: photos, to: raw.photos}]}}",
	)
	p.WriteFile("a.jpg", string(blobtest.Photo("", false)))
	projecttest.WantContains(
		t,
		fmt.Sprint(p.WantRun("denied")[0].Violations),
		"latitude (quasi)",
		"content is unclassified",
	)
	p.Edit("'*': public", "'*': public, content: public")
	p.WantRun("ok")
	p.WriteFile("b.jpg", string(blobtest.Photo("", true)))
	projecttest.WantContains(t, p.WantRun("failed")[0].Error, `"b.jpg" has a position`)
	for path, content := range p.StateFiles("") {
		if strings.Contains(content, "Exif") {
			t.Errorf("%s has the photo", path)
		}
	}
	p.Edit("content: public", "content: public, latitude: public, longitude: public")
	p.WantRun("ok")
	p.WantRows("select name, latitude from raw.photos order by 1", "a.jpg <nil>; b.jpg 48.5")
}

func TestAQueryUnsealsOnlyTheContentsThatItUses(t *testing.T) {
	p := projecttest.New(
		t,
		"sources: {files: {blobs: '*.bin'}}\npipelines: {main: {steps: [{from: files, to: raw.photos, area: protected}]}}",
	)
	content := make([]byte, 4<<20)
	for i := range 12 {
		_, _ = rand.NewChaCha8([32]byte{byte(i / 2)}).Read(content)
		p.WriteFile(fmt.Sprintf("%02d.bin", i), string(content))
	}
	p.WantRun("ok")
	for sql, want := range map[string]string{
		"select count(*) from (select distinct content from raw.photos)":                                 "6",
		"select count(*) from raw.photos where content is not null":                                      "12",
		"select count(content) from raw.photos":                                                          "12",
		"select count(*) from raw.photos a where exists (from raw.photos b where a.content = b.content)": "12",
		"with all_rows as materialized (from raw.photos) select max(name) from all_rows":                 "11.bin",
	} {
		p.WantRows(sql, want)
	}
	small, err := executor.Open(t.Context(), executor.Options{Dir: p.Dir, QueryMemory: 24 << 20})
	projecttest.Must(t, err)
	defer func() { projecttest.Must(t, small.Close()) }()
	p.Project = small
	p.WantRows("select count(distinct sha256), sum(size) from raw.photos", "6 50331648")
	err = p.Query(t.Context(), projecttest.Owner, "select max(md5(content)) from raw.photos", &projecttest.Rows{})
	if fault.KindOf(err) != fault.Limit {
		t.Errorf("the contents fit in half their size: %v", err)
	}
}

func TestAMessagesImageTellsItsMetadataUnderItsOwnClasses(t *testing.T) {
	p := projecttest.New(t, `
sources: {sensors: {http: true, columns: {id: public, image: {class: sensitive, type: blob}}}}
pipelines:
  live:
    steps:
      - {from: sensors, to: raw.images, area: protected}
      - {sql: "SELECT id, unnest(blob_info(image)) FROM raw.images", stream: true, to: harmonized.facts, area: protected}
      - {sql: "SELECT blob_info(image).latitude AS north FROM raw.images", to: delivery.places}
`)
	photo := blobtest.Photo("2020:05:17 08:30:00", true)
	p.Send(
		fmt.Sprintf(`{"id": 1, "image": %q}`, base64.StdEncoding.EncodeToString(photo)),
		`{"id": 2}`,
		`{"id": 3, "image": "aGk="}`,
	)
	p.WantRun("ok ok ok denied")
	p.WantRows(
		"SELECT media_type, size, width, height, captured_at::VARCHAR, latitude, longitude FROM harmonized.facts ORDER BY id",
		fmt.Sprintf(
			"image/jpeg %d 8 6 2020-05-17 08:30:00 48.5 -9.25; <nil> <nil> <nil> <nil> <nil> <nil> <nil>; text/plain 2 <nil> <nil> <nil> <nil> <nil>",
			len(photo),
		),
	)
	p.WantRows("SELECT count(*) FROM raw.images JOIN harmonized.facts f ON f.sha256 = sha256(image)", "2")
	if c, _ := p.Describe("harmonized.facts").Column("latitude"); !c.Has(catalog.Sensitive) {
		t.Errorf("the position has the classes %v", c.Classes)
	}
	content, err := p.Service().Reader.Blob(
		t.Context(),
		projecttest.Owner,
		contract.BlobRequest{Table: "raw.images", Value: "1", By: "id", Column: "image"},
	)
	projecttest.Must(t, err)
	if !bytes.Equal(content, photo) {
		t.Error("another content was fetched")
	}
}
