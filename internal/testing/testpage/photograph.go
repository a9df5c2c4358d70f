package testpage

import (
	"flag"
	"os"
	"path/filepath"

	"github.com/chromedp/chromedp"
)

var screenshots = flag.String("screenshots", "", "a folder in which to save pictures of the page")

// TakesPictures reports whether -screenshots was given.
func TakesPictures() bool { return *screenshots != "" }

// Photograph saves the whole page in light, in dark and on a phone, if that was asked for. It leaves the tab as it starts.
func (b *Tab) Photograph(name string) {
	b.t.Helper()
	if !TakesPictures() {
		return
	}
	for _, look := range []struct {
		name, scheme string
		screen       Screen
	}{{"light", "light", Laptop}, {"dark", "dark", Laptop}, {"phone", "light", Phone}} {
		b.Prefer(look.scheme)
		b.Resize(look.screen)
		picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		b.must(err)
		b.must(os.WriteFile(filepath.Join(*screenshots, name+"-"+look.name+".png"), picture, 0o644))
	}
	b.Resize(Laptop)
}
