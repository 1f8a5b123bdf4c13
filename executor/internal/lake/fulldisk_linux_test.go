package lake_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

// smallDiskVariable names the folder over which the test, in namespaces of its own, mounts a small file system.
const smallDiskVariable = "SLUICE_TEST_SMALL_DISK"

func TestAFullDiskLosesNothing(t *testing.T) {
	disk := os.Getenv(smallDiskVariable)
	if disk == "" {
		runInNamespaces(t)
		return
	}
	const size = 24 << 20
	if err := syscall.Mount("none", disk, "tmpfs", 0, fmt.Sprint("size=", size)); err != nil {
		t.Skip("a user may not mount a file system here:", err)
	}
	t.Setenv("TMPDIR", disk)
	t.Setenv("GOTMPDIR", disk)
	w, ballast := projecttest.NewWorkload(t, ""), filepath.Join(disk, "ballast")
	rooms := []int64{100 << 10}
	for room := int64(0); projecttest.FullSize() && room < 400<<10; room += 36 << 10 {
		rooms = append(rooms, room)
	}
	failures := 0
	for _, room := range rooms {
		w.AddBatch()
		if err := os.WriteFile(ballast, make([]byte, size), 0o600); !errors.Is(err, syscall.ENOSPC) {
			t.Fatal("the disk did not fill up:", err)
		}
		filled, err := os.Stat(ballast)
		projecttest.Must(t, err)
		projecttest.Must(t, os.Truncate(ballast, filled.Size()-room))
		report, err := w.Run(t.Context(), projecttest.Owner, executor.RunOptions{})
		if err != nil || report.Status != executor.OK {
			failures++
			projecttest.WantContains(t, fmt.Sprint(report, err), "space")
		}
		projecttest.Must(t, os.Remove(ballast))
		w.WantIntact(report)
		w.WantRecovery()
	}
	if failures == 0 {
		t.Error("no run met the full disk")
	}
}

func runInNamespaces(t *testing.T) {
	self, err := os.Executable()
	projecttest.Must(t, err)
	child := exec.CommandContext(t.Context(), self, "-test.v", "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), smallDiskVariable+"="+t.TempDir())
	child.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	switch output, err := child.CombinedOutput(); {
	case child.ProcessState == nil || strings.Contains(string(output), "--- SKIP"):
		t.Skipf("this system gives a user no file system of their own: %v %s", err, output)
	case err != nil:
		t.Fatalf("%v: %s", err, output)
	}
}
