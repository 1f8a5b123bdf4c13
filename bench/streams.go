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
	// commitsAround are timed on each side of a commit. They have ten compactions, and around commit 10,000 an expiry.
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
      - {sql: "SELECT id, device, seen, value * 1.8 + 32 AS value FROM raw.readings", to: harmonized.readings, stream: %t}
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
		if err := errors.Join(batch.loadFile(ctx, all), stream.loadStream(ctx, all)); err != nil {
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
		lines = append(
			lines,
			fmt.Appendf(
				nil,
				`{"id": %d, "device": "sensor-%d", "seen": %q, "value": %d.5}`+"\n",
				i,
				i%500,
				seen,
				i*7%40,
			),
		)
	}
	return lines
}

func (c *cost) loadFile(ctx context.Context, lines [][]byte) error {
	return withProject(ctx, batchReadings, func(p *executor.Project, dir string) error {
		if err := os.WriteFile(filepath.Join(dir, "readings.jsonl"), bytes.Join(lines, nil), 0o600); err != nil {
			return err
		}
		return c.within(func() error {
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
		return c.within(func() error { return deliver(lines) })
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
			err = c.within(func() error { return deliver(lines) })
		}
		return err
	})
	if err != nil {
		return err
	}
	around := func(all []float64, commit int) []float64 { return all[commit-commitsAround : commit+commitsAround] }
	what := fmt.Sprintf("commit %d / %d: ", late, earlyCommit)
	card.ratio(
		what+"median time",
		"ms",
		1000*median(around(c.seconds, late)),
		1000*median(around(c.seconds, earlyCommit)),
		1.5,
	)
	// A median would leave the upkeep out.
	card.ratio(
		what+"mean processor",
		"ms",
		1000*mean(around(c.processor, late)),
		1000*mean(around(c.processor, earlyCommit)),
		1.5,
	)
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

// withFollower follows a new project. deliver sends it messages, and returns once all are in the last table.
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
				if _, err := p.Service().Registrar.Send(
					ctx,
					streamOwner,
					"sensors",
					bytes.Join(request, nil),
				); err != nil {
					return errors.Join(err, context.Cause(ctx))
				}
			}
			for missing := len(lines); missing != 0; {
				select {
				case n := <-arrived:
					if missing -= n; missing < 0 {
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

// within adds the time that some work of this process takes.
func (c *cost) within(work func() error) error {
	started, before := time.Now(), processorSeconds()
	err := work()
	c.seconds, c.processor = append(
		c.seconds,
		time.Since(started).Seconds(),
	), append(
		c.processor,
		processorSeconds()-before,
	)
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
