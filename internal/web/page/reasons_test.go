package page

import (
	"regexp"
	"testing"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/eventlog"
)

func TestTheStoryHasWordsOnlyForReasonsThatExist(t *testing.T) {
	script, err := assets.ReadFile("assets/reasons.js")
	keys := regexp.MustCompile(`(?m)^  '(.+?)':`).FindAllSubmatch(script, -1)
	if err != nil || len(keys) == 0 {
		t.Fatalf("no reasons: %v", err)
	}
	for _, key := range keys {
		if eventlog.Meaning(heartbeat.Reason(key[1])) == "" {
			t.Errorf("%s is not a reason", key[1])
		}
	}
}
