package released_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/internal/metadata"
	"github.com/sluice-data/sluice/internal/service"
)

func TestTagsAndPurposesReachWhatTheFirstReleaseHasMade(t *testing.T) {
	p, ctx := unpack(t, "doubtful-1"), t.Context()
	definition := filepath.Join(p.dir, "project", "sluice.yaml")
	text, err := os.ReadFile(definition)
	must(t, err)
	text = append(text, "tags: {pii: {follow: true}}\ntables: {raw.loans: {purposes: [lending]}}\n"...)
	must(t, os.WriteFile(definition, text, 0o644))
	p.Project, err = p.Reload(ctx)
	must(t, err)
	_, err = p.Service().SetAbout(
		ctx,
		p.owner,
		service.Ref{Name: "source.loans.member"},
		"",
		metadata.About{Tags: []string{"pii"}},
	)
	must(t, err)

	described, err := p.Service().Describe(ctx, p.owner, service.Ref{Name: "harmonized.reading"})
	must(t, err)
	got := fmt.Sprint(described.Purposes, described.Columns[0].InheritedTags, described.Columns[1].InheritedTags)
	if got != "[lending] [{pii source.loans.member}] []" {
		t.Errorf("harmonized.reading has %s", got)
	}

	// The new rules make overwrites run again, once.
	for range 2 {
		_, err := p.Run(ctx, p.owner, executor.RunOptions{})
		must(t, err)
	}
	after, err := p.Service().Describe(ctx, p.owner, service.Ref{Name: "harmonized.reading"})
	if must(t, err); after.Version != described.Version+1 {
		t.Errorf("two runs have taken the table from version %d to %d", described.Version, after.Version)
	}
}
