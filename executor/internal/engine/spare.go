package engine

// maxSpares bounds the instances that wait for a session.
const maxSpares = 2

// spares has the instances that StartAhead has begun to open. None of them has run a statement, and each goes to one
// session or planner.
var spares = make(chan chan openedInstance, maxSpares)

type openedInstance struct {
	*instance
	err error
}

// StartAhead opens DuckDB in the background, for a session that is to come. That takes longer than all the rest of a
// small step.
func StartAhead() {
	spare := make(chan openedInstance, 1)
	select {
	case spares <- spare:
	default:
		return
	}
	go func() {
		in, err := openInstance()
		spare <- openedInstance{instance: in, err: err}
	}()
}

func takeSpareOrOpen() (*instance, error) {
	select {
	case spare := <-spares:
		opened := <-spare
		return opened.instance, opened.err
	default:
		return openInstance()
	}
}
