package privacy

import (
	"context"

	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake"
)

// maxOpenSessions bounds the engines that wait for a further question.
const maxOpenSessions = 16

// sessions keeps parts open between questions. Finding a person takes several for each part, and unsealing its files
// costs more than any of them.
type sessions struct {
	lake    *lake.Lake
	options engine.Options

	open map[partID]*engine.Session
	// bytes and files are the totals of the open parts, which stay within the bounds of one part.
	bytes int64
	files int
}

// partID is the same for two parts only if they have the same columns, and the same files in the same order.
type partID struct{ metadata, files string }

func idOf(part lake.Part) partID {
	locations := make([]string, len(part.Files))
	for i, f := range part.Files {
		locations[i] = f.Location
	}
	return partID{metadata: part.MetadataLocation, files: lake.Digest(locations)}
}

// on returns a session over a part, as lake.OpenPart does. It may be closed by the next call.
func (s *sessions) on(ctx context.Context, part lake.Part) (*engine.Session, error) {
	id := idOf(part)
	if session := s.open[id]; session != nil {
		return session, nil
	}
	hasRoom := len(s.open) < maxOpenSessions && s.bytes+part.Bytes() <= lake.MaxPartBytes &&
		s.files+len(part.Files) <= lake.MaxPartFiles
	if !hasRoom {
		s.close()
	}
	session, err := s.lake.OpenPart(ctx, part, s.options)
	if err != nil {
		return nil, err
	}
	if s.open == nil {
		s.open = map[partID]*engine.Session{}
	}
	s.open[id] = session
	s.bytes += part.Bytes()
	s.files += len(part.Files)
	return session, nil
}

// close frees the sessions' memory. Later questions start new ones.
func (s *sessions) close() {
	for _, session := range s.open {
		_ = session.Close() // it has written nothing
	}
	s.open = nil
	s.bytes = 0
	s.files = 0
}

// ints returns the only row of a query of integers over a part.
func (s *sessions) ints(ctx context.Context, part lake.Part, query string) ([]int64, error) {
	session, err := s.on(ctx, part)
	if err != nil {
		return nil, err
	}
	return session.Ints(ctx, query)
}

// eachRow visits the rows of a query over a part.
func (s *sessions) eachRow(ctx context.Context, part lake.Part, query string, visit func(row []any)) error {
	session, err := s.on(ctx, part)
	if err != nil {
		return err
	}
	return session.EachRow(ctx, query, func(row []any) error {
		visit(row)
		return nil
	})
}

// texts returns the values of a query of one text column over a part, without NULL.
func (s *sessions) texts(ctx context.Context, part lake.Part, query string) (texts []string, err error) {
	err = s.eachRow(ctx, part, query, func(row []any) {
		if text, isText := row[0].(string); isText {
			texts = append(texts, text)
		}
	})
	return texts, err
}
