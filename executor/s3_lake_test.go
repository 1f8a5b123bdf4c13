//go:build integration

package executor_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/connector/objects"
	"github.com/sluice-data/sluice/executor/internal/connector/s3test"
)

const clinicSteps = `
sources:
  clinic: {file: patients.csv, columns: {id: {class: identifier, subject: patient}, name: identifier, ward: public}}
pipelines:
  main:
    steps:
      - {from: clinic, to: raw.patients, area: protected}
      - {sql: from raw.patients, to: harmonized.patients, area: protected}
      - {sql: select ward from harmonized.patients, to: delivery.wards}
`

const patientRows = "id,name,ward\n1,Zebulon,7\n2,Quirina,8\n"

func aLakeLiesInItsPlaces(t *testing.T, s *site) {
	p := newProject(t, `
storage:
  location: s3://lake/places
  protected: {location: s3://vault/places}
  zones:
    raw: {protected: {location: s3://zones/raw, kms_key: test-key}}
    delivery: {location: s3://zones/delivery}
`+clinicSteps)
	p.write("patients.csv", patientRows)
	p.run("ok ok ok")
	p.wantRows("select name from harmonized.patients order by id", "Zebulon; Quirina")
	for folder, want := range map[string]string{
		"s3://zones/raw/protected/raw/patients/": objects.SSEKMS, "s3://vault/places/protected/harmonized/patients/": objects.SSES3, "s3://zones/delivery/open/delivery/wards/": "",
	} {
		files := s.List(folder)
		if len(files) != 4 {
			t.Errorf("%s has %v", folder, files)
		}
		for _, location := range files {
			if content, got := s.Get(
				location,
			); got != want ||
				bytes.HasPrefix(content, []byte("age-encryption")) != (want != "") {
				t.Errorf("%s is encrypted with %q, or not sealed as it should be", location, got)
			}
		}
	}
	if got := s.python(
		t,
		"iceberg",
		p.describe("delivery.wards").MetadataLocation,
	); got != "7; 8" ||
		len(p.files("lake")) > 0 {
		t.Errorf("PyIceberg reads %s, and %d files are local", got, len(p.files("lake")))
	}

	aspects, err := p.Service().Overview.Aspects(t.Context())
	must(t, err)
	wantIn(t, fmt.Sprint(aspects), "Iceberg tables on S3: 3")

	// Without sealing it shows that an erasure reaches what a killed writer has left.
	p.edit("storage:", "encryption: storage\nstorage:")
	p.runWith(executor.RunOptions{Full: true}, "ok ok ok")
	client, stray := &objects.Client{}, "s3://vault/places/protected/harmonized/patients/data/stray"
	s.Put(stray, []byte("Zebulon"))
	_, err = s.Client.CreateMultipartUpload(
		t.Context(),
		&s3.CreateMultipartUploadInput{
			Bucket: aws.String("vault"),
			Key:    aws.String("places/protected/harmonized/patients/data/begun"),
		},
	)
	must(t, err)
	wantIn(t, s.contents("s3://zones/raw/"), "Zebulon")
	p.erase("patient", "1")
	p.wantRows("select name from harmonized.patients", "Quirina")
	uploads, err := client.Uploads(t.Context(), "s3://vault/places/")
	if must(
		t,
		err,
	); len(uploads) > 0 ||
		strings.Contains(s.contents("s3://zones/raw/", "s3://vault/places/"), "Zebulon") {
		t.Errorf("the person or an upload is left: %v", uploads)
	}
}

func aBucketsDefaultKeyIsNeverWeakened(t *testing.T, s *site) {
	bucket := aws.String("keyed")
	s.CreateBucket(*bucket)
	byDefault := &types.ServerSideEncryptionByDefault{
		SSEAlgorithm:   objects.SSEKMS,
		KMSMasterKeyID: aws.String(s3test.KMSKey),
	}
	_, err := s.Client.PutBucketEncryption(t.Context(), &s3.PutBucketEncryptionInput{
		Bucket: bucket,
		ServerSideEncryptionConfiguration: &types.ServerSideEncryptionConfiguration{
			Rules: []types.ServerSideEncryptionRule{{ApplyServerSideEncryptionByDefault: byDefault}},
		},
	})
	must(t, err)
	wantKey := func(prefix, key string) {
		t.Helper()
		locations := s.List(prefix)
		if len(locations) == 0 {
			t.Errorf("%s is empty", prefix)
		}
		for _, location := range locations {
			head, err := s.Client.HeadObject(
				t.Context(),
				&s3.HeadObjectInput{Bucket: bucket, Key: aws.String(strings.TrimPrefix(location, "s3://keyed/"))},
			)
			must(t, err)
			if got := aws.ToString(
				head.SSEKMSKeyId,
			); head.ServerSideEncryption != objects.SSEKMS || got != key ||
				strings.HasSuffix(location, ".trial") {
				t.Errorf("%s is encrypted with %q and the key %q", location, head.ServerSideEncryption, got)
			}
		}
	}

	// The proxy plays a role that may not read the bucket's settings.
	target, err := url.Parse(s.Endpoint)
	must(t, err)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("encryption") {
			http.Error(w, "<Error><Code>AccessDenied</Code></Error>", http.StatusForbidden)
			return
		}
		httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
	}))
	defer proxy.Close()
	for i, c := range [][2]string{
		{"", s3test.KMSKey},
		{"protected: {sse: s3}", s3test.KMSKey},
		{"protected: {sse: kms}", s3test.KMSKey},
		{"protected: {kms_key: own-key}", "own-key"},
		{fmt.Sprintf("endpoint: %q", proxy.URL), s3test.KMSKey},
	} {
		root := fmt.Sprint("s3://keyed/lake", i)
		p := newProject(t, fmt.Sprintf("storage: {location: %s, %s}", root, c[0])+clinicSteps)
		p.write("patients.csv", patientRows)
		p.run("ok ok ok")
		wantKey(root+"/protected/", c[1])
	}

	// An upload in parts, and a copy.
	client, least := &objects.Client{}, objects.Encryption{Algorithm: objects.SSES3}
	w := client.Create(t.Context(), "s3://keyed/large/parts", least)
	_, err = w.Write(noise(9 << 20))
	must(t, errors.Join(err, w.Close()))
	s.Put("s3://files/plain", []byte("plain"))
	must(t, client.Copy(t.Context(), "s3://files/plain", "s3://keyed/large/copy", least))
	wantKey("s3://keyed/large/", s3test.KMSKey)
}

func aWrongSettingIsRefused(t *testing.T, s *site) {
	p := newProject(t, clinicSteps)
	p.write("patients.csv", patientRows)
	p.run("ok ok ok")
	under := func(dir, setting string) error {
		must(t, os.WriteFile(filepath.Join(dir, "sluice.yaml"), []byte("version: 1\n"+setting+clinicSteps), 0o644))
		opened, err := executor.Open(t.Context(), executor.Options{Dir: dir})
		if err == nil {
			must(t, opened.Close())
		}
		return err
	}
	const right = "storage: {location: s3://lake/moved}"
	wantError(t, under(p.dir, right), "does not lead to the lake", "copy the lake's files")
	for path, content := range p.files("lake") {
		_, rest, _ := strings.Cut(path, "/.sluice/lake/")
		s.Put("s3://lake/moved/"+rest, []byte(content))
	}
	must(t, os.RemoveAll(filepath.Join(p.dir, ".sluice", "lake")))
	must(t, under(p.dir, right))
	_, err := p.Run(t.Context(), owner, executor.RunOptions{})
	wantError(t, err, "has moved to other storage")
	_, err = p.Reload(t.Context())
	wantError(t, err, "takes a restart")

	before := s.List("s3://lake/moved/")
	s.Put("s3://lake/theirs/open/a/b/c/d", nil)
	s.CreateBucket("versioned")
	_, err = s.Client.PutBucketVersioning(
		t.Context(),
		&s3.PutBucketVersioningInput{
			Bucket:                  aws.String("versioned"),
			VersioningConfiguration: &types.VersioningConfiguration{Status: "Enabled"},
		},
	)
	must(t, err)
	for setting, want := range map[string]string{
		"":                                    "was last in s3://lake/moved",
		"storage: {location: s3://lake/typo}": "does not lead to the lake",
		"storage: {location: s3://no-bucket}": "no such bucket",
		"storage: {location: s3://lake/moved, protected: {location: s3://vault/typo}}":       "harmonized.patients is not at s3://vault/typo/",
		"storage: {location: s3://lake/moved, zones: {landing: {location: s3://versioned}}}": "versioning",
	} {
		wantError(t, under(p.dir, setting), want)
	}
	wantError(t, under(t.TempDir(), right), "a lake that this catalog does not know")
	wantError(t, under(t.TempDir(), "storage: {location: s3://lake/theirs}"), "not this lake's")
	t.Run("credentials", func(t *testing.T) {
		t.Setenv("AWS_SECRET_ACCESS_KEY", "mistyped")
		wantError(t, under(p.dir, right), "refuses access", "AWS_SECRET_ACCESS_KEY")
	})

	// A zone moves, and its old copy stays behind.
	for _, location := range s.List("s3://lake/moved/open/delivery/") {
		content, _ := s.Get(location)
		s.Put(strings.Replace(location, "s3://lake/", "s3://zones/", 1), content)
	}
	must(t, under(p.dir, "storage: {location: s3://lake/moved, zones: {delivery: {location: s3://zones/moved}}}"))
	p.reopen()
	if m := p.maintain(); m.Orphans > 0 || !slices.Equal(before, s.List("s3://lake/moved/")) {
		t.Errorf("files were removed: %+v", m)
	}
	p.wantRows("select sum(ward) from delivery.wards", "15")
	p.runWith(executor.RunOptions{Full: true}, "ok ok ok")
}

func sourcesAndSinksAreOnS3(t *testing.T, s *site) {
	p := newProject(t, `
storage: {location: s3://lake/files}
sources:
  clinic: {file: "s3://files/in/**/*.csv*", columns: {id: {class: identifier, subject: patient}, name: identifier, ward: public}}
  back: {file: s3://files/out/wards.parquet}
sinks:
  wards: {file: s3://files/out/wards.parquet}
  names: {file: s3://files/out/names.csv, protected: true}
pipelines:
  main:
    steps:
      - {from: clinic, to: raw.patients, area: protected, mode: append}
      - {sql: select ward from raw.patients, to: delivery.wards}
      - {sql: from delivery.wards, sink: wards}
      - {sql: select name from raw.patients order by id, sink: names}
      - {from: back, to: raw.back}
`)
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, err := fmt.Fprint(zipper, "id,name,ward\n3,Xaver,9\n")
	must(t, errors.Join(err, zipper.Close()))
	s.Put("s3://files/in/a [1].csv", []byte(patientRows))
	s.Put("s3://files/in/.hidden.csv", []byte("id,name,ward\n4,Hidden,1\n"))
	s.Put("s3://files/in/_temporary/0/part-0.csv", []byte("id,name,ward\n5,Unfinished,2\n"))
	s.Put("s3://files/in/notes.txt", []byte("no rows"))
	p.run("ok ok ok ok ok")
	s.Put("s3://files/in/2024/b.csv.gz", zipped.Bytes())
	s.Put("s3://files/in/again.csv", []byte(patientRows))
	wantIn(t, fmt.Sprint(p.run("ok ok ok ok ok")[0].Notes), "s3://files/in/again.csv is left out")
	p.wantRows("select ward from raw.back order by 1", "7; 8; 9")
	wantIn(t, s.contents("s3://files/out/names.csv"), "\"Zebulon\"\n\"Quirina\"\n\"Xaver\"\n")
	must(t, (&objects.Client{}).Remove(t.Context(), "s3://files/out/names.csv"))
	p.run("unchanged unchanged unchanged ok unchanged")
	for path, content := range p.files("") {
		if strings.Contains(content, "Zebulon") || strings.Contains(content, "again.csv") ||
			strings.Contains(content, "b.csv.gz") {
			t.Errorf("%s has a protected value", path)
		}
	}
	if left, err := os.ReadDir(temporary); err != nil || len(left) > 0 {
		t.Errorf("there are temporary files: %v, %v", left, err)
	}

	ingest := func(file string) (executor.Report, error) {
		return p.Ingest(t.Context(), owner, executor.Ingestion{File: file, To: "raw.adhoc"}, executor.RunOptions{})
	}
	report, err := ingest("s3://files/in/a [1].csv")
	must(t, err)
	wantStatuses(t, report, "denied") // it keeps its source's classes
	for file, want := range map[string]string{
		"s3://files/none.csv": "does not exist", "s3://files/none/*.csv": "no file matches", "s3://files/in/[": "valid glob",
		"s3://lake/files/open/raw/back/data/*.parquet": "inside the lake", "s3://lake/files/**/*.parquet": "no file matches",
	} {
		_, err := ingest(file)
		wantError(t, err, want)
	}
}
