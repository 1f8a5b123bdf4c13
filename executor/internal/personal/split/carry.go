package split

import (
	"context"
	"slices"

	"github.com/sluice-data/sluice/executor/internal/engine/sqltree"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// carry gives a query of people's rows one more column, after its own, with the key of each row's person. The query's
// rows and its other columns stay as they are. After an error, the query is unchanged.
func (s *splitter) carry(ctx context.Context, query sqltree.Node, name string) (key personKey, err error) {
	before, err := s.columnNames(ctx, query)
	if err != nil {
		return personKey{}, err
	}
	edited := query.Clone()
	isRecursive := len(edited.Child("cte_map").Nodes("map")) > 0
	switch {
	case edited.IsDistinct() || isRecursive || !edited.IsSelect() && !edited.IsUnion():
		key, err = s.carrySelectedKey(ctx, edited, name)
	case edited.IsUnion():
		key, err = s.carryThroughUnion(ctx, edited, name)
	case edited.IsGrouped():
		key, err = s.carryGroupKey(ctx, edited, name)
	case isPivot(edited):
		key, err = s.carrySelectedKey(ctx, edited, name)
	default:
		key, err = s.carryThroughSelect(ctx, edited, name)
	}
	if err != nil {
		return personKey{}, err
	}
	after, err := s.columnNames(ctx, edited)
	if err != nil {
		return personKey{}, err
	}
	if !slices.Equal(after, append(before, name)) {
		return personKey{}, unsupported("a subquery whose COLUMNS pattern would also match the subject's key")
	}
	query.Become(edited)
	return key, nil
}

// isPivot reports whether a query is just `SELECT * FROM` a PIVOT or an UNPIVOT.
func isPivot(query sqltree.Node) bool {
	selected := query.Selected()
	isPlainStar := len(selected) == 1 && selected[0].Is("STAR") && selected[0]["expr"] == nil &&
		len(selected[0].Texts("exclude_list")) == 0
	return isPlainStar && query.From().Text("type") == "PIVOT"
}

func (s *splitter) carryThroughSelect(ctx context.Context, query sqltree.Node, name string) (personKey, error) {
	key, err := s.findSubject(ctx, query, nil)
	if err != nil {
		return personKey{}, err
	}
	query.Append("select_list", key.expression.As(name))
	return key, nil
}

// carryGroupKey handles a grouping by a person, or by something of theirs. It selects that key, and so forms the same
// groups as before.
func (s *splitter) carryGroupKey(ctx context.Context, query sqltree.Node, name string) (personKey, error) {
	g, err := s.resolveGrouping(ctx, query)
	if err != nil {
		return personKey{}, err
	}
	keys, err := s.personKeysAmongGroupKeys(ctx, g)
	if err != nil {
		return personKey{}, err
	}
	key, err := s.chooseKey(query, keys, nil)
	if err != nil {
		return personKey{}, err
	}
	if key.Subject == "" {
		// The table that has the subject of these rows is the best place to look the key up in.
		if subject, err := s.findSubject(ctx, g.query, nil); err == nil && subject.Subject != "" {
			key.tables = append(key.tables, subject.tables...)
		}
	}
	query.Append("select_list", key.expression.As(name))
	return key, nil
}

// carrySelectedKey handles a query whose rows another column could change. It repeats a key that the query selects.
func (s *splitter) carrySelectedKey(ctx context.Context, query sqltree.Node, name string) (personKey, error) {
	wrapper := sqltree.Select(sqltree.Subquery(query.Clone(), s.newName("rows")), sqltree.Star())
	keys, err := s.selectedKeys(ctx, wrapper)
	if err != nil {
		return personKey{}, err
	}
	key, err := s.chooseKey(query, keys, nil)
	if err != nil {
		return personKey{}, err
	}
	wrapper.Append("select_list", key.expression.As(name))
	query.Become(wrapper)
	return key, nil
}

// selectedKeys returns the columns of a query's result that are a person's key.
func (s *splitter) selectedKeys(ctx context.Context, query sqltree.Node) ([]personKey, error) {
	columns, err := s.trace(ctx, query)
	var keys []personKey
	for _, c := range columns {
		if c.PersonKey() != "" {
			keys = append(keys, personKey{tracedColumn: c, expression: sqltree.Column(c.Name), path: []string{c.Name}})
		}
	}
	return keys, err
}

// carryThroughUnion carries the subject through each branch of a UNION ALL.
func (s *splitter) carryThroughUnion(ctx context.Context, union sqltree.Node, name string) (personKey, error) {
	var subject personKey
	var withPeople sqltree.Node
	var withoutPeople []sqltree.Node
	for _, branch := range union.Nodes("children") {
		if !s.hasPeople(branch) {
			withoutPeople = append(withoutPeople, branch)
			continue
		}
		key, err := s.carry(ctx, branch, name)
		if err != nil {
			return personKey{}, err
		}
		if key, err = s.lookUpSubject(ctx, branch, name, key); err != nil {
			return personKey{}, err
		}
		isAlike := key.Subject == subject.Subject && key.Type == subject.Type &&
			slices.Equal(key.Domains, subject.Domains)
		if withPeople != nil && !isAlike {
			return personKey{}, &Obstacle{
				Reason: "the branches of a UNION have different kinds of people, or keys of different types",
				Fix:    "aggregate each branch by itself, and unite the results",
			}
		}
		subject, withPeople = key, branch
	}
	for _, branch := range withoutPeople {
		if err := s.addEmptySubject(ctx, branch, withPeople, name); err != nil {
			return personKey{}, err
		}
	}
	if union.Text("setop_type") == "UNION_BY_NAME" {
		// The columns that only later branches have would follow the subject.
		others := sqltree.Star()
		others.Append("exclude_list", name)
		union.Become(sqltree.Select(sqltree.Subquery(union.Clone(), s.newName("rows")), others, sqltree.Column(name)))
	}
	return subject, nil
}

// addEmptySubject gives rows that are nobody's a subject of NULL. It joins none of the rows of a branch with people,
// since a constant NULL would keep the union's column from being a copy of their key.
func (s *splitter) addEmptySubject(ctx context.Context, branch, withPeople sqltree.Node, name string) error {
	branchSQL, err := s.Planner.SQL(ctx, branch)
	if err != nil {
		return err
	}
	peopleSQL, err := s.Planner.SQL(ctx, withPeople)
	if err != nil {
		return err
	}
	padded, err := s.parseQuery(ctx, "FROM (%s) LEFT JOIN (SELECT %s FROM (%s) WHERE false) ON true",
		branchSQL, sqltext.Name(name), peopleSQL)
	if err != nil {
		return err
	}
	branch.Become(padded)
	return nil
}
