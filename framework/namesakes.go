package framework

import (
	"context"
	"io"
)

type listedFramework struct {
	Info struct {
		ID   wireID `json:"id"`
		Name string `json:"name"`
	} `json:"framework_info"`
}

// Namesakes returns the ids of the other frameworks that are registered under
// this one's name, through the leader's operator API.
func (s *Scheduler) Namesakes(ctx context.Context) ([]string, error) {
	frameworks, err := askOperator(ctx, s, callGetFrameworks, "frameworks", func(reply io.Reader, limit int64) ([]listedFramework, error) {
		return decodeList(reply, limit, "frameworks", func(w listedFramework) listedFramework { return w })
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	var ids []string
	for _, other := range frameworks {
		if other.Info.Name == s.config.Name && other.Info.ID.Value != s.id {
			ids = append(ids, other.Info.ID.Value)
		}
	}
	return ids, err
}
