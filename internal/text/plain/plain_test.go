package plain

import "testing"

func TestLineSpellsOutWhatATerminalWouldObey(t *testing.T) {
	for text, want := range map[string]string{
		"nœud-01 größe":     "nœud-01 größe",
		"cn01\x1b[2J":       `cn01\x1b[2J`,
		"a\r\nb\tc":         `a\r\nb\tc`,
		"abc\u202edef":      `abc\u202edef`,
		"csi\u009b31m":      `csi\u009b31m`,
		"raw\x9bbyte":       "raw\ufffdbyte",
		`C:\Program Files\`: `C:\Program Files\`,
	} {
		if got := Line(text); got != want {
			t.Errorf("Line(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestLinesKeepsOnlyLineFeeds(t *testing.T) {
	if got, want := Lines("one\r\ntwo\x07"), "one\\r\ntwo\\a"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCutCountsCharacters(t *testing.T) {
	for text, want := range map[string]string{"": "", "größer": "größer", "größere": "grö..."} {
		if got := Cut(text, 6); got != want {
			t.Errorf("Cut(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestVisibleDropsWhatWasPastedUnseen(t *testing.T) {
	if got, want := Visible("\uFEFF a\u200e b\u00a0\n"), "a b"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPaint(t *testing.T) {
	if got, want := Yellow.Paint("a")+Colour(nil).Paint("b"), "\x1b[33ma\x1b[0mb"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
