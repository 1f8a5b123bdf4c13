package executor_test

import (
	"bufio"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/sluice-data/sluice/executor"
)

// childDirVariable makes the test binary run that project in place of the tests.
const childDirVariable = "SLUICE_TEST_CHILD_DIR"

// childFollowsVariable makes it follow that project until it is killed.
const childFollowsVariable = "SLUICE_TEST_CHILD_FOLLOWS"

// childMain, if set, runs in place of the tests.
var childMain func() error

func TestMain(m *testing.M) {
	if childMain != nil {
		panic(childMain())
	}
	dir := os.Getenv(childDirVariable)
	if dir == "" {
		os.Exit(m.Run())
	}
	p, err := executor.Open(context.Background(), executor.Options{Dir: dir})
	if err != nil {
		panic(err)
	}
	fmt.Println("ready")
	if os.Getenv(childFollowsVariable) != "" {
		p.Follow(context.Background(), owner, executor.RunOptions{Done: func(step executor.StepReport) {
			if step.Error != "" {
				fmt.Fprintln(os.Stderr, "follower:", step.Error)
			}
		}})
	}
	if report, err := p.Run(
		context.Background(),
		owner,
		executor.RunOptions{},
	); err != nil ||
		report.Status != executor.OK {
		panic(fmt.Sprint(err, report))
	}
}

// startChild returns once another process is about to run the project.
func (p *project) startChild() *exec.Cmd {
	p.t.Helper()
	self, err := os.Executable()
	must(p.t, err)
	child := exec.CommandContext(p.t.Context(), self)
	child.Env, child.Stderr = append(os.Environ(), childDirVariable+"="+p.dir), os.Stderr
	output, err := child.StdoutPipe()
	must(p.t, err)
	must(p.t, child.Start())
	_, err = bufio.NewReader(output).ReadString('\n')
	must(p.t, err)
	return child
}

// wantConsistent checks that a table's files, its catalog entry and the audit trail agree.
func (p *project) wantConsistent(table string) {
	p.t.Helper()
	d := p.describe(table)
	p.wantRows("select count(*) from "+table, fmt.Sprint(d.Rows))
	var commits int64
	for _, entry := range p.audit() {
		if entry.Object == table && entry.Outcome == "committed" {
			commits++
		}
	}
	if commits != d.Version {
		p.t.Errorf("%s has version %d, and %d commits in the audit trail", table, d.Version, commits)
	}
}

func TestAKillLeavesTheOldStateOrTheNew(t *testing.T) {
	lakes, kills := 1, 3
	if fullSize() {
		lakes, kills = 10, 20
	}
	random := rand.New(rand.NewPCG(2, 3))
	for range lakes {
		w := newWorkload(t, "")
		// A whole run shows how long there is to strike.
		w.addBatch(w.Project)
		child := w.startChild()
		started := time.Now()
		must(t, child.Wait())
		span := time.Since(started)
		// One kill falls in each equal part of the run, and each run takes up what the one before has left.
		for _, part := range random.Perm(kills) {
			w.addBatch(w.Project)
			child := w.startChild()
			time.Sleep(time.Duration((float64(part) + random.Float64()) / float64(kills) * float64(span)))
			must(t, child.Process.Kill())
			if err := child.Wait(); err != nil && child.ProcessState.Exited() {
				t.Fatalf("a run after a kill failed by itself: %v", err)
			}
			w.wantSound(executor.Report{})
		}
		w.wantRecovery()
		w.wantConsistent("raw.people")
	}
}
