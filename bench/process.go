package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// cost holds the elapsed seconds, processor seconds and peak memory of each run of a program.
type cost struct{ seconds, processor, megabytes []float64 }

// measure runs a program to its end, and adds its time and its peak memory.
func (c *cost) measure(ctx context.Context, dir string, env []string, program string, args ...string) error {
	var output bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), env...)
	cmd.Stdout = &output
	cmd.Stderr = &output
	started := time.Now()
	if err := cmd.Start(); err != nil {
		return err
	}
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	peak := peakMemory(cmd.Process.Pid)
	tick := time.Tick(20 * time.Millisecond)
	for {
		select {
		case <-tick:
			peak = max(peak, peakMemory(cmd.Process.Pid))
		case err := <-done:
			if err != nil {
				return fmt.Errorf("%s: %w\n%s", program, err, &output)
			}
			if peak == 0 {
				return fmt.Errorf("the memory of %s could not be read from /proc; run the benchmarks on Linux", program)
			}
			c.seconds = append(c.seconds, time.Since(started).Seconds())
			c.megabytes = append(c.megabytes, float64(peak)/1e6)
			c.processor = append(c.processor, (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds())
			return nil
		}
	}
}

// peakMemory is the most bytes that a running process is known to have held: its largest resident set so far, or the
// present one with its memory files. The figure that the kernel gives when a process ends would not do, since it starts
// at the parent's resident set.
func peakMemory(pid int) int64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)) // the process may just have ended
	var largestKB, residentKB int64
	for line := range strings.Lines(string(status)) {
		_, _ = fmt.Sscanf(line, "VmHWM: %d", &largestKB)
		_, _ = fmt.Sscanf(line, "VmRSS: %d", &residentKB)
	}
	return max(largestKB<<10, residentKB<<10+memoryFileBytes(pid))
}

// memoryFileBytes is the size of a process's memory files, which hold unsealed inputs and are not in its resident set.
func memoryFileBytes(pid int) int64 {
	var total int64
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	seen := map[uint64]bool{}
	for _, path := range descriptors {
		if target, _ := os.Readlink(path); !strings.HasPrefix(target, "/memfd:") {
			continue
		}
		if info, err := os.Stat(path); err == nil && !seen[info.Sys().(*syscall.Stat_t).Ino] {
			seen[info.Sys().(*syscall.Stat_t).Ino] = true
			total += info.Size()
		}
	}
	return total
}
