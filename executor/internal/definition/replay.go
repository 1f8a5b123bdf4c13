package definition

// ReplayObstacle says why a stream step cannot replace its table by reading its input again, or is "" if it can.
func (s *Step) ReplayObstacle() string {
	switch {
	case s.Sink != nil:
		return "what a sink has got cannot be taken back"
	case s.Shared:
		return "other steps write " + s.To + " too"
	case s.KeepsHistory():
		return "nothing else says when the rows of " + s.To + " were valid"
	case s.Retains:
		return s.To + " retains rows that an erasure may have taken out of its input"
	default:
		return ""
	}
}

// WouldDoubleRows reports whether a stream step would have its input's rows twice if that input began anew.
func (s *Step) WouldDoubleRows() bool {
	return s.Mode == "append" && s.Sink == nil && s.ReplayObstacle() != ""
}
