package api_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sluice-data/sluice/api"
)

// deaf is one call of a function, which takes minutes and never looks for an interrupt.
const deaf = "levenshtein(repeat('ab', 200000), repeat('ba', 200001))"

// workers returns the ids of this process's workers, other than the known ones.
func workers(t *testing.T, known ...int) (ids []int) {
	t.Helper()
	processes, err := filepath.Glob("/proc/[0-9]*")
	must(t, err)
	for _, dir := range processes {
		status, _ := os.ReadFile(dir + "/status")
		command, _ := os.ReadFile(dir + "/cmdline")
		id, _ := strconv.Atoi(filepath.Base(dir))
		isChild := strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", os.Getpid()))
		if isChild && strings.Contains(string(command), "query worker") && !slices.Contains(known, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

func TestNoQueryOutlivesItsTime(t *testing.T) {
	l := newLake(t, bare)
	l.restart(t, api.Options{QueryTimeout: 2 * time.Second, QuerySlots: 1})
	root := l.as(t, "root")
	// A LIMIT is computed when the statement is bound, before the gate is asked.
	for _, sql := range []string{"select " + deaf, "select 1 limit " + deaf} {
		root.query(sql).is(422).says("2s")
		root.query("select 7 as n").is(200).has("rows.0.n", "7")
	}
}

func TestNoQueryOutgrowsItsMemory(t *testing.T) {
	root := town(t).as(t, "root")
	for _, sql := range []string{
		"select length(repeat('x', 2000000000 + i)) from range(4) t(i)",
		"select 1 limit length(repeat('x', 2000000000))",
	} {
		root.query(sql).is(422).says("more memory than its limit of 134 MB")
		root.query("select count(*) as n from raw.people").is(200).has("rows.0.n", "40")
	}
}

func TestTheServerTakesNoHugeErrorOrRow(t *testing.T) {
	root := newRoomyLake(t).as(t, "root")
	failure := root.query("select error(repeat('x', 1000000 + i)) from range(1) t(i)").is(422)
	if length := len(failure.text("detail")); length > 10_000 {
		t.Errorf("the error has %d bytes", length)
	}
	root.query("select [repeat('x', 9000000)] as long").is(200).has("rows", "[]").has("truncated", "true")
}

func TestWorkersHaveNoSecretsAndEndWithTheirProject(t *testing.T) {
	t.Setenv("SHOP_URL", "postgres://secret")
	others := workers(t)
	l := openLake(t, t.TempDir(), bare)
	root := l.as(t, "root")
	root.query("select 1").is(200)
	own := workers(t, others...)
	if len(own) == 0 {
		t.Fatal("no worker was started ahead")
	}
	for _, id := range own {
		environment, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", id))
		must(t, err)
		if strings.Contains(string(environment), "secret") || strings.Contains(string(environment), "SLUICE_KEY") {
			t.Errorf("a worker has the environment %q", environment)
		}
		must(t, syscall.Kill(id, syscall.SIGKILL))
	}
	eventually(t, "killed workers are replaced", func() bool { return root.query("select 1").status == 200 })
	must(t, l.close())
	if left := workers(t, others...); len(left) > 0 {
		t.Errorf("the workers %v have outlived the project", left)
	}
}

func TestAWorkerKeepsNothingOfAQuery(t *testing.T) {
	l := town(t)
	root, analyst := l.as(t, "root"), l.as(t, "analyst")
	for range 2 {
		root.query("select email, current_user as who from raw.people where id = 3").
			has("rows.0.email", `"person3@example.org"`).has("rows.0.who", `"root"`)
		analyst.query("select count(*) as n, session_user as who from delivery.prices").
			has("rows.0.n", "4").has("rows.0.who", `"analyst"`)
	}
	eventually(t, "no worker has an unsealed file", func() bool {
		for _, id := range workers(t) {
			descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", id))
			for _, path := range descriptors {
				target, _ := os.Readlink(path)
				if info, err := os.Stat(path); err == nil && strings.HasPrefix(target, "/memfd:") && info.Size() > 0 {
					return false
				}
			}
		}
		return true
	})
}

func TestAStalledReaderIsCutOffAndFreesItsSlot(t *testing.T) {
	l := newLake(t, bare)
	l.restart(t, api.Options{QueryTimeout: 3 * time.Second, QuerySlots: 1})
	root := l.as(t, "root")
	root.query("select 1").is(200)
	socket, err := net.Dial("tcp", strings.TrimPrefix(l.url, "http://"))
	must(t, err)
	defer socket.Close() //nolint:errcheck // the server has closed it
	body := strings.NewReader(`{"sql": "select repeat('x', 20000) as v from range(1000)"}`)
	request, err := http.NewRequest(http.MethodPost, l.url+"/api/v1/query", body)
	must(t, err)
	request.Header = http.Header{"Authorization": {"Bearer " + root.token}, "Content-Type": {"application/json"}}
	must(t, request.Write(socket))
	response, err := http.ReadResponse(bufio.NewReader(socket), request)
	must(t, err)
	defer response.Body.Close() //nolint:errcheck // it has broken off

	eventually(t, "the only slot is free again", func() bool { return root.query("select 1").status == 200 })
	if n, err := io.Copy(io.Discard, response.Body); response.StatusCode != 200 || err == nil {
		t.Errorf("the stalled reader got the status %d, and %d bytes with the error %v", response.StatusCode, n, err)
	}
}

func TestALongRowTruncatesAZonesEventAndLeavesItsStreamOpen(t *testing.T) {
	root := newRoomyLake(t).as(t, "root")
	response := root.send("GET", "zones/raw/events", nil)
	defer response.Body.Close() //nolint:errcheck // it is only read
	root.post("saves", object{"sql": "select [repeat('x', 9000000)] as long", "to": "raw.long"}).has("status", `"ok"`)
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		if strings.Contains(lines.Text(), `"table":"raw.long"`) && strings.Contains(lines.Text(), `"truncated":true`) {
			return
		}
	}
	t.Error("the stream ended without the table's event")
}
