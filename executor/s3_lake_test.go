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
	"github.com/sluice-data/sluice/executor/internal/projecttest"
	"github.com/sluice-data/sluice/internal/service"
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

func aLakeLiesInItsPlaces(t *testing.T, s *peers) {
	p := projecttest.New(t, `
storage:
  location: s3://lake/places
  protected: {location: s3://vault/places}
  zones:
    raw: {protected: {location: s3://zones/raw, kms_key: test-key}}
    delivery: {location: s3://zones/delivery}
`+clinicSteps)
	p.WriteFile("patients.csv", patientRows)
	p.WantRun("ok ok ok")
	p.WantRows("select name from harmonized.patients order by id", "Zebulon; Quirina")
	for folder, want := range map[string]string{
		"s3://zones/raw/protected/raw/patients/": objects.SSEKMS, "s3://vault/places/protected/harmonized/patients/": objects.SSES3, "s3://zones/delivery/open/delivery/wards/": "",
	} {
		files := s.List(folder)
		if len(files) != 4 {
			t.Errorf("%s has %v", folder, files)
		}
		for _, location := range files {
			content, got := s.Get(location)
			if got != want || bytes.HasPrefix(content, []byte("age-encryption")) != (want != "") {
				t.Errorf("%s is encrypted with %q, or not sealed as it should be", location, got)
			}
		}
	}
	if got := s.python(t, "iceberg", p.Describe("delivery.wards").MetadataLocation); got != "7; 8" ||
		len(p.StateFiles("lake")) > 0 {
		t.Errorf("PyIceberg reads %s, and %d files are local", got, len(p.StateFiles("lake")))
	}

	aspects, err := p.Service().Overview.Aspects(t.Context())
	projecttest.Must(t, err)
	projecttest.WantContains(t, fmt.Sprint(aspects), "Iceberg tables on S3: 3")

	// Without sealing it shows that an erasure reaches what a killed writer has left.
	p.Edit("storage:", "encryption: storage\nstorage:")
	p.WantRunWith(executor.RunOptions{Full: true}, "ok ok ok")
	client, stray := &objects.Client{}, "s3://vault/places/protected/harmonized/patients/data/stray"
	s.Put(stray, []byte("Zebulon"))
	_, err = s.Client.CreateMultipartUpload(
		t.Context(),
		&s3.CreateMultipartUploadInput{
			Bucket: aws.String("vault"),
			Key:    aws.String("places/protected/harmonized/patients/data/begun"),
		},
	)
	projecttest.Must(t, err)
	projecttest.WantContains(t, s.contents("s3://zones/raw/"), "Zebulon")
	p.Erase("patient", "1")
	p.WantRows("select name from harmonized.patients", "Quirina")
	uploads, err := client.Uploads(t.Context(), "s3://vault/places/")
	projecttest.Must(t, err)
	if len(uploads) > 0 || strings.Contains(s.contents("s3://zones/raw/", "s3://vault/places/"), "Zebulon") {
		t.Errorf("the person or an upload is left: %v", uploads)
	}

	// The audit trail's archives lie in the protected place, are no orphans, and come back from a backup.
	_, err = p.Service().ArchiveAudit(t.Context(), projecttest.Owner, service.Archiving{Before: "now"})
	projecttest.Must(t, err)
	p.Maintain()
	backup, _ := p.MustBackUp()
	copied := &projecttest.Project{T: t, Dir: t.TempDir(), KeyFile: p.KeyFile}
	copied.WriteFile(
		"sluice.yaml",
		"version: 1\nencryption: storage\nstorage: {location: s3://lake/archived}"+clinicSteps,
	)
	projecttest.Must(t, copied.RestoreFrom(backup))
	for lake, folder := range map[*projecttest.Project]string{p: "s3://vault/places", copied: "s3://lake/archived"} {
		lake.WantVerified()
		if archives := s.List(folder + "/protected/_audit/"); len(archives) != 1 {
			t.Errorf("%s has the archives %v", folder, archives)
		}
	}
}

func aBucketsDefaultKeyIsNeverWeakened(t *testing.T, s *peers) {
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
	projecttest.Must(t, err)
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
			projecttest.Must(t, err)
			got := aws.ToString(head.SSEKMSKeyId)
			if head.ServerSideEncryption != objects.SSEKMS || got != key || strings.HasSuffix(location, ".trial") {
				t.Errorf("%s is encrypted with %q and the key %q", location, head.ServerSideEncryption, got)
			}
		}
	}

	// The proxy plays a role that may not read the bucket's settings.
	target, err := url.Parse(s.Endpoint)
	projecttest.Must(t, err)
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
		p := projecttest.New(t, fmt.Sprintf("storage: {location: %s, %s}", root, c[0])+clinicSteps)
		p.WriteFile("patients.csv", patientRows)
		p.WantRun("ok ok ok")
		wantKey(root+"/protected/", c[1])
	}

	// An upload in parts, and a copy.
	client, least := &objects.Client{}, objects.Encryption{Algorithm: objects.SSES3}
	w := client.Create(t.Context(), "s3://keyed/large/parts", least)
	_, err = w.Write(randomBytes(9 << 20))
	projecttest.Must(t, errors.Join(err, w.Close()))
	s.Put("s3://files/plain", []byte("plain"))
	projecttest.Must(t, client.Copy(t.Context(), "s3://files/plain", "s3://keyed/large/copy", least))
	wantKey("s3://keyed/large/", s3test.KMSKey)
}

func aWrongSettingIsRefused(t *testing.T, s *peers) {
	p := projecttest.New(t, clinicSteps)
	p.WriteFile("patients.csv", patientRows)
	p.WantRun("ok ok ok")
	under := func(dir, setting string) error {
		projecttest.Must(
			t,
			os.WriteFile(filepath.Join(dir, "sluice.yaml"), []byte("version: 1\n"+setting+clinicSteps), 0o644),
		)
		opened, err := executor.Open(t.Context(), executor.Options{Dir: dir})
		if err == nil {
			projecttest.Must(t, opened.Close())
		}
		return err
	}
	const right = "storage: {location: s3://lake/moved}"
	projecttest.WantError(t, under(p.Dir, right), "does not lead to the lake", "copy the lake's files")
	for path, content := range p.StateFiles("lake") {
		_, rest, _ := strings.Cut(path, "/.sluice/lake/")
		s.Put("s3://lake/moved/"+rest, []byte(content))
	}
	projecttest.Must(t, os.RemoveAll(filepath.Join(p.Dir, ".sluice", "lake")))
	projecttest.Must(t, under(p.Dir, right))
	_, err := p.Run(t.Context(), projecttest.Owner, executor.RunOptions{})
	projecttest.WantError(t, err, "has moved to other storage")
	_, err = p.Reload(t.Context())
	projecttest.WantError(t, err, "takes a restart")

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
	projecttest.Must(t, err)
	for setting, want := range map[string]string{
		"":                                    "was last in s3://lake/moved",
		"storage: {location: s3://lake/typo}": "does not lead to the lake",
		"storage: {location: s3://no-bucket}": "no such bucket",
		"storage: {location: s3://lake/moved, protected: {location: s3://vault/typo}}":       "harmonized.patients is not at s3://vault/typo/",
		"storage: {location: s3://lake/moved, zones: {landing: {location: s3://versioned}}}": "versioning",
	} {
		projecttest.WantError(t, under(p.Dir, setting), want)
	}
	projecttest.WantError(t, under(t.TempDir(), right), "a lake that this catalog does not know")
	projecttest.WantError(t, under(t.TempDir(), "storage: {location: s3://lake/theirs}"), "not this lake's")
	t.Run("credentials", func(t *testing.T) {
		t.Setenv("AWS_SECRET_ACCESS_KEY", "mistyped")
		projecttest.WantError(t, under(p.Dir, right), "refuses access", "AWS_SECRET_ACCESS_KEY")
	})

	// A zone moves, and its old copy stays behind.
	for _, location := range s.List("s3://lake/moved/open/delivery/") {
		content, _ := s.Get(location)
		s.Put(strings.Replace(location, "s3://lake/", "s3://zones/", 1), content)
	}
	projecttest.Must(
		t,
		under(p.Dir, "storage: {location: s3://lake/moved, zones: {delivery: {location: s3://zones/moved}}}"),
	)
	p.Reopen()
	if m := p.Maintain(); m.Orphans > 0 || !slices.Equal(before, s.List("s3://lake/moved/")) {
		t.Errorf("files were removed: %+v", m)
	}
	p.WantRows("select sum(ward) from delivery.wards", "15")
	p.WantRunWith(executor.RunOptions{Full: true}, "ok ok ok")
}

func sourcesAndSinksAreOnS3(t *testing.T, s *peers) {
	p := projecttest.New(t, `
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
	projecttest.Must(t, errors.Join(err, zipper.Close()))
	s.Put("s3://files/in/a [1].csv", []byte(patientRows))
	s.Put("s3://files/in/.hidden.csv", []byte("id,name,ward\n4,Hidden,1\n"))
	s.Put("s3://files/in/_temporary/0/part-0.csv", []byte("id,name,ward\n5,Unfinished,2\n"))
	s.Put("s3://files/in/notes.txt", []byte("no rows"))
	p.WantRun("ok ok ok ok ok")
	s.Put("s3://files/in/2024/b.csv.gz", zipped.Bytes())
	s.Put("s3://files/in/again.csv", []byte(patientRows))
	projecttest.WantContains(t, fmt.Sprint(p.WantRun("ok ok ok ok ok")[0].Notes), "s3://files/in/again.csv is left out")
	p.WantRows("select ward from raw.back order by 1", "7; 8; 9")
	projecttest.WantContains(t, s.contents("s3://files/out/names.csv"), "\"Zebulon\"\n\"Quirina\"\n\"Xaver\"\n")
	projecttest.Must(t, (&objects.Client{}).Remove(t.Context(), "s3://files/out/names.csv"))
	p.WantRun("unchanged unchanged unchanged ok unchanged")
	for path, content := range p.StateFiles("") {
		if strings.Contains(content, "Zebulon") || strings.Contains(content, "again.csv") ||
			strings.Contains(content, "b.csv.gz") {
			t.Errorf("%s has a protected value", path)
		}
	}
	if left, err := os.ReadDir(temporary); err != nil || len(left) > 0 {
		t.Errorf("there are temporary files: %v, %v", left, err)
	}

	ingest := func(file string) (executor.Report, error) {
		return p.Ingest(
			t.Context(),
			projecttest.Owner,
			executor.Ingestion{File: file, To: "raw.adhoc"},
			executor.RunOptions{},
		)
	}
	report, err := ingest("s3://files/in/a [1].csv")
	projecttest.Must(t, err)
	projecttest.WantStatuses(t, report, "denied") // it keeps its source's classes
	for file, want := range map[string]string{
		"s3://files/none.csv": "does not exist", "s3://files/none/*.csv": "no file matches", "s3://files/in/[": "valid glob",
		"s3://lake/files/open/raw/back/data/*.parquet": "inside the lake", "s3://lake/files/**/*.parquet": "no file matches",
	} {
		_, err := ingest(file)
		projecttest.WantError(t, err, want)
	}
}
