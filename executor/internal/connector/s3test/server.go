//go:build integration

// Package s3test runs a real SeaweedFS for tests, on loopback.
package s3test

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// What a client signs its requests with.
const AccessKey, SecretKey, Region = "sluice-test", "only-for-tests", "us-east-1"

// KMSKey names a key for SSE-KMS. A server-side copy to such a key comes out damaged, and the key does not outlast a
// restart.
const KMSKey = "test-key"

const config = `{
  "identities": [{
    "name": "test",
    "credentials": [{"accessKey": %q, "secretKey": %q}],
    "actions": ["Admin", "Read", "Write", "List", "Tagging"]
  }],
  "kms": {"default_provider": "local", "providers": {"local": {"type": "local", "enableOnDemandCreate": true}}}
}`

// Server is a running S3 server, which takes path-style requests. It ends with the test.
type Server struct {
	// Endpoint is http://127.0.0.1:PORT, also after a restart.
	Endpoint string
	Client   *s3.Client

	t         testing.TB
	dir       string
	arguments []string
	sockets   []string
	process   *os.Process
	ended     chan struct{}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Start starts a server with the given buckets. It also puts Env into the test's environment.
// SeaweedFS holds writes back for its first 15 s, so start it before other servers, and share it among subtests.
func Start(t testing.TB, buckets ...string) *Server {
	if os.Getenv("SLUICE_TEST_S3") == "" {
		t.Fatal("no S3 server for tests: run `make s3`, and set SLUICE_TEST_S3 to the full path of .tools/s3")
	}
	// Not t.TempDir, whose name may be too long for a socket's.
	dir, err := os.MkdirTemp("", "sluice-s3-")
	must(t, err)
	s := &Server{t: t, dir: dir, arguments: []string{
		"server",
		"-dir=" + dir,
		"-ip=127.0.0.1",
		"-ip.bind=127.0.0.1",
		"-master.telemetry=false",
		"-master.peers=none",
		"-master.electionTimeout=300ms",
		"-master.heartbeatInterval=100ms",
		"-master.volumeSizeLimitMB=1024",
		"-volume.max=200",
		"-volume.minFreeSpace=0",
		"-filer",
		"-filer.localSocket=filer.sock",
		"-s3",
		"-s3.config=s3.json",
		"-s3.localSocket=s3.sock",
		"-s3.port.iceberg=0",
	}}
	t.Cleanup(func() { s.Kill(); must(t, os.RemoveAll(dir)) })
	must(t, os.WriteFile(filepath.Join(dir, "s3.json"), fmt.Appendf(nil, config, AccessKey, SecretKey), 0o600))
	ports := freePorts(t, 8)
	for i, part := range []string{"s3", "master", "volume", "filer"} {
		s.arguments = append(s.arguments, "-"+part+".port="+ports[2*i], "-"+part+".port.grpc="+ports[2*i+1])
		// SeaweedFS creates these sockets whatever its folder, and leaves them behind when it is killed.
		s.sockets = append(s.sockets, "/tmp/seaweedfs-"+part+"-grpc-"+ports[2*i+1]+".sock")
	}
	s.Endpoint = "http://127.0.0.1:" + ports[0]
	s.Client = s3.New(s3.Options{
		BaseEndpoint: &s.Endpoint, Region: Region, UsePathStyle: true, RetryMaxAttempts: 1,
		Credentials:                credentials.NewStaticCredentialsProvider(AccessKey, SecretKey, ""),
		ResponseChecksumValidation: aws.ResponseChecksumValidationWhenRequired,
	})
	for _, variable := range s.Env() {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	s.Restart()
	for _, name := range buckets {
		s.CreateBucket(name)
	}
	return s
}

func freePorts(t testing.TB, count int) (ports []string) {
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		defer func() { must(t, listener.Close()) }()
		_, port, _ := net.SplitHostPort(listener.Addr().String())
		ports = append(ports, port)
	}
	return ports
}

// Env returns the variables that point an AWS SDK at this server, and keep it from looking for credentials elsewhere.
func (s *Server) Env() []string {
	return []string{
		"AWS_ACCESS_KEY_ID=" + AccessKey,
		"AWS_SECRET_ACCESS_KEY=" + SecretKey,
		"AWS_SESSION_TOKEN=",
		"AWS_REGION=" + Region,
		"AWS_ENDPOINT_URL=" + s.Endpoint,
		"AWS_ENDPOINT_URL_S3=" + s.Endpoint,
		"AWS_EC2_METADATA_DISABLED=true",
		"AWS_CONFIG_FILE=" + os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}
}

// Kill ends the server as a crash would.
func (s *Server) Kill() {
	if s.process != nil {
		_ = s.process.Kill()
		<-s.ended
		s.process = nil
		for _, socket := range s.sockets {
			_ = os.Remove(socket)
		}
	}
}

// Restart starts the server on the same ports and files, and returns once it takes writes.
func (s *Server) Restart() {
	s.Kill()
	log, err := os.Create(filepath.Join(s.dir, "log"))
	must(s.t, err)
	cmd := exec.Command(filepath.Join(os.Getenv("SLUICE_TEST_S3"), "bin", "weed"), s.arguments...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.dir, log, log
	cmd.Env = []string{"HOME=" + s.dir, "TMPDIR=" + s.dir, "WEED_MASTER_VOLUME_GROWTH_COPY_1=1"}
	must(s.t, cmd.Start())
	must(s.t, log.Close())
	ended := make(chan struct{})
	s.process, s.ended = cmd.Process, ended
	go func() { _ = cmd.Wait(); close(ended) }()
	for limit := time.After(2 * time.Minute); ; {
		if err = s.probe(); err == nil {
			return
		}
		select {
		case <-time.After(100 * time.Millisecond):
			continue
		case <-ended:
		case <-limit:
		}
		output, _ := os.ReadFile(log.Name())
		s.t.Fatalf("SeaweedFS does not answer: %v\n%s", err, output)
	}
}

func (s *Server) probe() error {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	bucket := aws.String("probe")
	_, _ = s.Client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: bucket}) // it exists after a restart
	_, err := s.Client.PutObject(ctx, &s3.PutObjectInput{Bucket: bucket, Key: bucket, Body: strings.NewReader("probe")})
	return err
}
