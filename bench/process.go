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
	var peak int64
	tick := time.Tick(20 * time.Millisecond)
	for {
		select {
		case <-tick:
			peak = max(peak, memoryInUse(cmd.Process.Pid))
		case err := <-done:
			if err != nil {
				return fmt.Errorf("%s: %w\n%s", program, err, &output)
			}
			peak = max(peak, cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss<<10)
			c.seconds = append(c.seconds, time.Since(started).Seconds())
			c.megabytes = append(c.megabytes, float64(peak)/1e6)
			c.processor = append(c.processor, (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds())
			return nil
		}
	}
}

// memoryInUse is a Linux process's resident set plus its memory files, which hold unsealed inputs and are not part of
// that set.
func memoryInUse(pid int) int64 {
	var size, resident int64
	if statm, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid)); err == nil {
		_, _ = fmt.Sscan(string(statm), &size, &resident)
	}
	total := resident * int64(os.Getpagesize())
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
