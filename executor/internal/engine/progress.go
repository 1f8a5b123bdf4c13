package engine

import (
	"sync"
	"time"

	"github.com/duckdb/duckdb-go/v2/mapping"
)

var progressInterval = time.Second

// reportProgress reports on the statement that is about to run, until stop is called.
func (s *Session) reportProgress() (stop func(), err error) {
	if s.options.Progress == nil {
		return func() {}, nil
	}
	handle, err := connectionHandle(s.duck.conn)
	if err != nil {
		return nil, err
	}
	done := make(chan struct{})
	var reporter sync.WaitGroup
	reporter.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(progressInterval):
				progress := mapping.QueryProgress(handle)
				if percent, _, _ := mapping.QueryProgressTypeMembers(&progress); percent >= 0 {
					s.options.Progress(min(percent/100, 1))
				} else {
					s.options.Progress(-1)
				}
			}
		}
	})
	return func() {
		close(done)
		reporter.Wait()
	}, nil
}
