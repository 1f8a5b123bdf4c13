package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/policy"
)

const (
	fullMessages       = 1_000_000
	messagesPerRequest = 20_000
	earlyCommit        = 100
	fullCommits        = 10_000
	// commitsAround is how many commits are timed before and after the one in question. That range includes ten
	// compactions and, around commit 10,000, an expiry.
	commitsAround     = 80
	messagesPerCommit = 10
)

const readings = `version: 1
sources:
  sensors:
    %s
    columns:
      id: {class: public, type: bigint}
      device: public
      seen: {class: public, type: timestamp}
      value: {class: public, type: double}
pipelines:
  live:
    steps:
      - {from: sensors, to: raw.readings, %s}
      - {sql: "SELECT id, device, seen, value * 1.8 + 32 AS value FROM raw.readings", to: harmonized.readings, ` +
	`stream: %t}
`

var (
	streamedReadings = fmt.Sprintf(readings, "http: true", "trigger: {every: 10ms}", true)
	batchReadings    = fmt.Sprintf(readings, "file: readings.jsonl", "mode: append", false)
	streamOwner      = policy.Principal{Name: "owner", Roles: []string{"admin"}, Clearance: []string{"*"}}
)

// streams compares a stream with a batch run over the same messages.
func streams(ctx context.Context, s settings, card *scorecard) error {
	all := readingLines(max(1, int(s.scale*fullMessages)))
	var batch, stream cost
	for range s.rounds {
		if err := batch.loadFile(ctx, all); err != nil {
			return err
		}
		if err := stream.loadStream(ctx, all); err != nil {
			return err
		}
	}
	fmt.Printf("  %d messages\n", len(all))
	card.ratio("stream / batch: time", "s", median(stream.seconds), median(batch.seconds), 2)
	card.ratio("stream / batch: processor time", "s", median(stream.processor), median(batch.processor), 2)
	return nil
}

func readingLines(n int) (lines [][]byte) {
	for i := range n {
		seen := time.Unix(1_700_000_000+int64(i), 0).UTC().Format(time.DateTime)
		const line = `{"id": %d, "device": "sensor-%d", "seen": %q, "value": %d.5}` + "\n"
		lines = append(lines, fmt.Appendf(nil, line, i, i%500, seen, i*7%40))
	}
	return lines
}

func (c *cost) loadFile(ctx context.Context, lines [][]byte) error {
	return withProject(ctx, batchReadings, func(p *executor.Project, dir string) error {
		if err := os.WriteFile(filepath.Join(dir, "readings.jsonl"), bytes.Join(lines, nil), 0o600); err != nil {
			return err
		}
		return c.measureFunc(func() error {
			report, err := p.Run(ctx, streamOwner, executor.RunOptions{})
			if err == nil && (report.Status != executor.OK || report.Steps[1].Rows != int64(len(lines))) {
				err = fmt.Errorf("the batch run did not load all messages: %+v", report.Steps)
			}
			return err
		})
	})
}

func (c *cost) loadStream(ctx context.Context, lines [][]byte) error {
	return withFollower(ctx, streamedReadings, "harmonized.readings", func(deliver func([][]byte) error) error {
		return c.measureFunc(func() error { return deliver(lines) })
	})
}

// commits compares a stream's late commits with its early ones.
func commits(ctx context.Context, s settings, card *scorecard) error {
	late := max(int(s.scale*fullCommits), earlyCommit+2*commitsAround)
	var c cost
	lines := readingLines(messagesPerCommit)
	loadOnly, _, _ := strings.Cut(streamedReadings, "      - {sql")
	err := withFollower(ctx, loadOnly, "raw.readings", func(deliver func([][]byte) error) (err error) {
		for i := 0; i < late+commitsAround && err == nil; i++ {
			err = c.measureFunc(func() error { return deliver(lines) })
		}
		return err
	})
	if err != nil {
		return err
	}
	millisAround := func(average func([]float64) float64, seconds []float64, commit int) float64 {
		return 1000 * average(seconds[commit-commitsAround:commit+commitsAround])
	}
	what := fmt.Sprintf("commit %d / %d: ", late, earlyCommit)
	card.ratio(what+"median time", "ms",
		millisAround(median, c.seconds, late), millisAround(median, c.seconds, earlyCommit), 1.5)
	// The mean includes the cost of compaction and expiry, which a median would leave out.
	card.ratio(what+"mean processor", "ms",
		millisAround(mean, c.processor, late), millisAround(mean, c.processor, earlyCommit), 1.5)
	return nil
}

func withProject(ctx context.Context, definition string, use func(p *executor.Project, dir string) error) (err error) {
	root, err := os.MkdirTemp("", "sluice-bench-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(root)) }()
	dir := filepath.Join(root, "project")
	err = errors.Join(os.Setenv("SLUICE_KEY_FILE", filepath.Join(root, "key")), os.Unsetenv("SLUICE_CATALOG"),
		os.Mkdir(dir, 0o700), os.WriteFile(filepath.Join(dir, "sluice.yaml"), []byte(definition), 0o600))
	if err != nil {
		return err
	}
	p, err := executor.Open(ctx, executor.Options{Dir: dir})
	if err != nil {
		return err
	}
	return errors.Join(use(p, dir), p.Close())
}

// withFollower runs the streams of a new project while use runs. deliver sends messages, and returns once all of them
// are in the table named last.
func withFollower(ctx context.Context, definition, last string, use func(deliver func([][]byte) error) error) error {
	return withProject(ctx, definition, func(p *executor.Project, _ string) error {
		ctx, stop := context.WithCancelCause(ctx)
		var follower sync.WaitGroup
		defer follower.Wait()
		defer stop(nil)
		arrived := make(chan int, 1<<16)
		follower.Go(func() {
			p.Follow(ctx, streamOwner, executor.RunOptions{Done: func(step executor.StepReport) {
				if step.Status != executor.OK || len(step.Notes) > 0 {
					stop(fmt.Errorf("a micro-batch did not pass cleanly: %+v", step))
				} else if step.Target == last {
					arrived <- int(step.Rows)
				}
			}})
		})
		return use(func(lines [][]byte) error {
			for request := range slices.Chunk(lines, messagesPerRequest) {
				_, err := p.Service().Registrar.Send(ctx, streamOwner, "sensors", bytes.Join(request, nil))
				if err != nil {
					return errors.Join(err, context.Cause(ctx))
				}
			}
			for missing := len(lines); missing != 0; {
				select {
				case n := <-arrived:
					missing -= n
					if missing < 0 {
						return errors.New("more rows arrived than were sent")
					}
				case <-ctx.Done():
					return context.Cause(ctx)
				}
			}
			return nil
		})
	})
}

// measureFunc does some work in this process, and adds its elapsed and processor time.
func (c *cost) measureFunc(work func() error) error {
	started := time.Now()
	before := processorSeconds()
	err := work()
	c.seconds = append(c.seconds, time.Since(started).Seconds())
	c.processor = append(c.processor, processorSeconds()-before)
	return err
}

func processorSeconds() float64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for wrong arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}

func mean(values []float64) (sum float64) {
	for _, v := range values {
		sum += v
	}
	return sum / float64(len(values))
}
