package streaming

import "testing"

func TestATimelineStaysSmallAndNeverSkipsARowThatIsNeeded(t *testing.T) {
	var line timeline
	const versions = 10_000
	for version := int64(1); version <= versions; version++ {
		line = line.extend(version, timeSpan{latest: 10 * version})
	}
	if len(line) > maxTimelineMarks {
		t.Errorf("it has %d marks", len(line))
	}
	for version := int64(1); version <= versions; version++ {
		if skipped := line.lastVersionBefore(10 * version); skipped >= version {
			t.Fatalf("for a row of version %d it skips up to %d", version, skipped)
		}
	}
	if skipped := line.lastVersionBefore(10 * (versions - 5)); skipped != versions-6 {
		t.Errorf("for a recent row it skips only up to %d", skipped)
	}
}
