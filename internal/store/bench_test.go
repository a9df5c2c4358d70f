package store

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/hpcpool/hpcpool/internal/testing/testzk"
)

func BenchmarkFile(b *testing.B) {
	dir := b.TempDir()
	benchmarkStore(b, func() Store { return openFile(b, dir) })
}

func BenchmarkZooKeeper(b *testing.B) {
	s := newSite(b, testzk.Start(b))
	benchmarkStore(b, func() Store { return s.open(b) })
}

// benchmarkStore works on a store that holds 10,000 nodes.
func benchmarkStore(b *testing.B, open func() Store) {
	b.Helper()
	all, one := fleet(0, 10000), fleet(0, 1)
	s := open()
	save(b, s, all)
	b.Run("save all", func(b *testing.B) {
		for b.Loop() {
			save(b, s, all)
		}
	})
	b.Run("save one", func(b *testing.B) {
		for b.Loop() {
			save(b, s, one)
		}
	})
	must(b, s.Close())
	b.Run("open and load", func(b *testing.B) {
		for b.Loop() {
			s := open()
			_, err := s.Load(b.Context())
			must(b, errors.Join(err, s.Close()))
		}
	})
}

// churn adds and forgets ever new nodes, and returns the file's size after a tenth of them and after all.
func churn(tb testing.TB, cycles int) (early, late int64) {
	tb.Helper()
	const batch = 100
	dir := tb.TempDir()
	s := openFile(tb, dir)
	for done := 0; done < cycles; done += batch {
		nodes := fleet(done, batch)
		save(tb, s, nodes)
		must(tb, s.Save(tb.Context(), forgetting(nodes)))
		info, err := os.Stat(filepath.Join(dir, stateFile))
		must(tb, err)
		if late = info.Size(); done <= cycles/10 {
			early = late
		}
	}
	if late > early {
		tb.Errorf("the file grew from %d to %d bytes", early, late)
	}
	return early, late
}

func TestChurnDoesNotGrowTheFile(t *testing.T) { churn(t, 3000) }

func BenchmarkChurn(b *testing.B) {
	for b.Loop() {
		early, late := churn(b, 100000)
		b.ReportMetric(float64(early), "bytes-early")
		b.ReportMetric(float64(late), "bytes-at-end")
	}
}
