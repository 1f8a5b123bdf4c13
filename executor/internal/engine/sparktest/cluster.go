//go:build integration

// Package sparktest runs a real Spark standalone cluster for tests, on loopback.
package sparktest

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Cluster is a master, two workers and a Connect server, which end with the test that started them.
type Cluster struct {
	Address string
	// Dir has all their logs, and the event log from which Spark's UI is made.
	Dir string

	home, master string
	settings     []string
	killWorkers  []func()
	killServer   func()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func freePort(t testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, listener.Close())
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

var failure = regexp.MustCompile(`(?m)^(Caused by: |\S+(Exception|Error)\b).*\n`)

// fastStartOptions start a JVM in a third of the usual time.
const fastStartOptions = "-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Xshare:auto"

// Start runs the Spark under SLUICE_TEST_SPARK with some settings, each as KEY=VALUE. With the master "local[N]" among
// them, there are no workers.
func Start(t testing.TB, settings ...string) *Cluster {
	c := &Cluster{Dir: t.TempDir(), home: os.Getenv("SLUICE_TEST_SPARK"), Address: "127.0.0.1:" + freePort(t)}
	if c.home == "" {
		t.Fatal(
			"no Spark for tests: run `make spark`, and set SLUICE_TEST_SPARK to the full path of .tools/spark/pyspark",
		)
	}
	port := freePort(t)
	c.master = "spark://127.0.0.1:" + port
	c.settings = append([]string{
		"spark.master=" + c.master,
		"spark.connect.grpc.binding.address=127.0.0.1",
		"spark.connect.grpc.binding.port=" + strings.Split(c.Address, ":")[1],
		"spark.ui.enabled=false",
		"spark.driver.host=127.0.0.1",
		"spark.driver.bindAddress=127.0.0.1",
		"spark.sql.shuffle.partitions=2",
		"spark.eventLog.enabled=true",
		"spark.eventLog.compress=false",
		"spark.eventLog.dir=" + c.Dir,
		"spark.local.dir=" + t.TempDir(),
		"spark.driver.memory=1500m",
		"spark.executor.memory=1500m",
		"spark.scheduler.minRegisteredResourcesRatio=1",
		"spark.cores.max=2",
		"spark.sql.catalogImplementation=in-memory",
	}, settings...)
	if os.Getenv("SLUICE_TEST_FULL") == "" {
		// On a few rows, planning again after each stage takes longer than the stages.
		c.settings = append(
			c.settings,
			"spark.driver.extraJavaOptions="+fastStartOptions,
			"spark.executor.extraJavaOptions="+fastStartOptions,
			"spark.sql.adaptive.enabled=false",
		)
	}
	if !strings.Contains(strings.Join(settings, " "), "spark.master=local") {
		c.start(t, "master", "org.apache.spark.deploy.master.Master",
			"--host", "127.0.0.1", "--port", port, "--webui-port", "0")
		c.await(t, "master", "127.0.0.1:"+port)
		c.killWorkers = []func(){c.startWorker(t, "worker1"), c.startWorker(t, "worker2")}
	}
	t.Cleanup(func() {
		if t.Failed() {
			log, _ := os.ReadFile(filepath.Join(c.Dir, "server.log"))
			t.Logf("Spark's errors:\n%s", bytes.Join(failure.FindAll(log, 30), nil))
		}
	})
	c.killServer = func() {}
	c.RestartServer(t)
	return c
}

func (c *Cluster) startWorker(t testing.TB, name string) func() {
	return c.start(t, name, "org.apache.spark.deploy.worker.Worker",
		"--host", "127.0.0.1", "--webui-port", "0", "--cores", "1", "--memory", "2g",
		"--work-dir", filepath.Join(c.Dir, name), c.master)
}

// start runs a Java class in a process group of its own, and returns a function that kills the group.
func (c *Cluster) start(t testing.TB, name string, args ...string) (kill func()) {
	log, err := os.OpenFile(filepath.Join(c.Dir, name+".log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	must(t, err)
	cmd := exec.Command("bash", append([]string{filepath.Join(c.home, "bin", "spark-class")}, args...)...)
	cmd.Dir = c.Dir
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Env = append(
		os.Environ(),
		"SPARK_HOME="+c.home,
		"SPARK_SCALA_VERSION=2.13",
		"SPARK_LOCAL_IP=127.0.0.1",
		"AWS_EC2_METADATA_DISABLED=true",
	)
	if name != "server" {
		cmd.Env = append(
			cmd.Env,
			"SPARK_DAEMON_MEMORY=256m",
			"SPARK_DAEMON_JAVA_OPTS=-Dspark.master.rest.enabled=false "+fastStartOptions,
		)
	}
	must(t, cmd.Start())
	must(t, log.Close())
	kill = func() {
		if cmd.ProcessState == nil {
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
			_ = cmd.Wait()
		}
	}
	t.Cleanup(kill)
	return kill
}

func (c *Cluster) await(t testing.TB, name, address string) {
	var log []byte
	deadline := time.Now().Add(3 * time.Minute)
	for time.Now().Before(deadline) && !bytes.Contains(log, []byte(`Exception in thread "main"`)) {
		log, _ = os.ReadFile(filepath.Join(c.Dir, name+".log")) // it is only for the message
		if conn, err := net.Dial("tcp", address); err == nil {
			must(t, conn.Close())
			return
		}
		time.Sleep(200 * time.Millisecond)
	}
	t.Fatalf("Spark's %s did not start:\n%s", name, log[max(0, len(log)-4000):])
}

// RestartServer kills the Connect server, and starts it again.
func (c *Cluster) RestartServer(t testing.TB) {
	c.killServer()
	args := []string{
		"org.apache.spark.deploy.SparkSubmit",
		"--class",
		"org.apache.spark.sql.connect.service.SparkConnectServer",
	}
	for _, setting := range c.settings {
		args = append(args, "--conf", setting)
	}
	c.killServer = c.start(t, "server", append(args, "spark-internal")...)
	c.await(t, "server", c.Address)
}

// KillServer kills the Connect server.
func (c *Cluster) KillServer() { c.killServer() }

// KillWorker kills the first worker, with its executor.
func (c *Cluster) KillWorker() { c.killWorkers[0]() }

// Logs returns all that the cluster has logged.
func (c *Cluster) Logs(t testing.TB) string {
	return c.read(t, func(name string) bool { return filepath.Ext(name) != ".jar" })
}

// Count returns how often the driver and the executors have logged a text. It leaves out the large event log.
func (c *Cluster) Count(t testing.TB, text string) int {
	return strings.Count(c.read(t, func(name string) bool { return name == "server.log" || name == "stderr" }), text)
}

func (c *Cluster) read(t testing.TB, wanted func(name string) bool) string {
	var all strings.Builder
	must(t, filepath.WalkDir(c.Dir, func(path string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && wanted(entry.Name()) {
			content, _ := os.ReadFile(path) // a file may have gone
			all.Write(content)
		}
		return nil
	}))
	return all.String()
}
