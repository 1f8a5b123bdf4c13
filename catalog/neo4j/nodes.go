package neo4j

import (
	"context"
	"strings"
	"unicode"

	"github.com/sluice-data/sluice/catalog"
)

// Statements name their indexes, so that a plan made for an empty catalog suits a full one.
const getNodes = readLock +
	"UNWIND $keys AS key MATCH (n:_Node {_key: key}) USING INDEX SEEK n:_Node(_key) RETURN " + wholeNode

func (s *store) Get(ctx context.Context, keys ...catalog.Key) ([]catalog.Node, error) {
	rows, err := s.query(ctx, getNodes, params{"keys": encodeKeys(keys)})
	if err != nil {
		return nil, err
	}
	found := make(map[catalog.Key][]any, len(rows))
	for _, row := range rows {
		found[decodeKey(row[0])] = row
	}
	nodes := make([]catalog.Node, len(keys))
	for i, key := range keys {
		nodes[i].Key = key
		if row, ok := found[key]; ok {
			nodes[i] = decodeNode(row)
		}
	}
	return nodes, nil
}

func (s *store) List(ctx context.Context, r catalog.Range) ([]catalog.Node, error) {
	if checkKey(catalog.Key{Kind: r.Kind, ID: r.Prefix}) != nil {
		return nil, ctx.Err() // no node has such a key
	}
	query, p := listQuery(r)
	rows, err := s.query(ctx, query, p)
	if err != nil {
		return nil, err
	}
	var nodes []catalog.Node
	for _, row := range rows {
		nodes = append(nodes, decodeNode(row))
	}
	return nodes, nil
}

// listQuery returns the statement for List, which scans one range of the index of keys.
func listQuery(r catalog.Range) (string, params) {
	low := r.Kind + " " + sortable(r.Prefix)
	high := successor(low)
	after := r.Kind + " " + sortable(r.After)
	if r.After != "" && r.Descending {
		high = min(high, after)
	} else if r.After != "" {
		low = max(low, after+"\x00")
	}
	find := "MATCH (n:_Node) USING INDEX SEEK n:_Node(_key)"
	if len(r.Words) > 0 {
		find = "CALL db.index.fulltext.queryNodes('sluice_words', $words) YIELD node AS n"
	}
	order := ""
	if r.Descending {
		order = " DESC"
	}
	if r.Limit > 0 {
		order += " LIMIT $limit"
	}
	selected := wholeNode
	if r.KeysOnly {
		selected = "n._key, n._revision, null AS words, null AS body"
	}
	// Outside a subquery, a LIMIT that follows the lock's MERGE would read every row.
	query := readLock + "CALL (locked) { " + find +
		" WHERE n._key >= $low AND n._key < $high RETURN n ORDER BY n._key" + order + " } RETURN " + selected
	return query, params{"low": low, "high": high, "limit": r.Limit, "words": allWords(r.Words)}
}

// allWords returns a Lucene query that requires all the words. The only special character that it keeps is a final *.
func allWords(words []string) string {
	var query strings.Builder
	for _, word := range words {
		stem, isPrefix := strings.CutSuffix(word, "*")
		query.WriteString(" +")
		for _, r := range stem {
			if !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) {
				r = '_' // which no word has
			}
			query.WriteRune(unicode.ToLower(r))
		}
		if stem == "" {
			query.WriteByte('_')
		}
		if isPrefix {
			query.WriteByte('*')
		}
	}
	return query.String()
}
