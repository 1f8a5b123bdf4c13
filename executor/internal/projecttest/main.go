package projecttest

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/sluice-data/sluice/executor"
)

// childDirVariable makes the test binary run the project in that folder, in place of the tests.
const childDirVariable = "SLUICE_TEST_CHILD_DIR"

// ChildFollowsVariable names an environment variable. If it is set, the process that StartChild starts follows the
// project until it is killed.
const ChildFollowsVariable = "SLUICE_TEST_CHILD_FOLLOWS"

// Main is the TestMain of a package that uses StartChild.
func Main(m *testing.M) {
	if dir := os.Getenv(childDirVariable); dir != "" {
		runAsChild(dir)
		return
	}
	m.Run()
}

// runAsChild is the process that StartChild starts.
func runAsChild(dir string) {
	ctx := context.Background()
	p, err := executor.Open(ctx, executor.Options{Dir: dir})
	if err != nil {
		panic(err)
	}
	fmt.Println("ready")
	if os.Getenv(ChildErasesVariable) != "" {
		if err := EraseAndArchive(ctx, p); err != nil {
			panic(err)
		}
		return
	}
	if os.Getenv(ChildFollowsVariable) != "" {
		p.Follow(ctx, Owner, executor.RunOptions{Done: func(step executor.StepReport) {
			if step.Error != "" {
				fmt.Fprintln(os.Stderr, "follower:", step.Error)
			}
		}})
	}
	report, err := p.Run(ctx, Owner, executor.RunOptions{})
	if err != nil || report.Status != executor.OK {
		panic(fmt.Sprint(err, report))
	}
}

// StartChild starts another process that runs the project once. It returns when that has opened the project.
func (p *Project) StartChild() *exec.Cmd {
	p.T.Helper()
	self, err := os.Executable()
	Must(p.T, err)
	child := exec.CommandContext(p.T.Context(), self)
	child.Env, child.Stderr = append(os.Environ(), childDirVariable+"="+p.Dir), os.Stderr
	output, err := child.StdoutPipe()
	Must(p.T, err)
	Must(p.T, child.Start())
	_, err = bufio.NewReader(output).ReadString('\n')
	Must(p.T, err)
	return child
}
