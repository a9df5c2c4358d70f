package page

import (
	"net/http"
	"regexp"
	"testing"
)

func TestEveryAssetIsServedWithATypeAndWritesNoMarkup(t *testing.T) {
	markup := regexp.MustCompile(`innerHTML|outerHTML|insertAdjacentHTML|setHTML|document\.write|DOMParser|createContextualFragment`)
	files, err := assets.ReadDir("assets")
	if err != nil || len(files) == 0 {
		t.Fatalf("no assets: %v", err)
	}
	for _, file := range files {
		reply := fetch(t, New(), "/assets/"+file.Name())
		if reply.Code != http.StatusOK || reply.Header().Get("Content-Type") == "" {
			t.Errorf("%s: status %d, headers %v", file.Name(), reply.Code, reply.Header())
		}
		if found := markup.Find(reply.Body.Bytes()); found != nil {
			t.Errorf("%s uses %s, through which a name could become markup", file.Name(), found)
		}
	}
}

func TestOtherPathsAreNotFound(t *testing.T) {
	for _, path := range []string{"/assets/", "/assets/missing.js", "/index.html"} {
		expect(t, path, fetch(t, New(), path).Code, http.StatusNotFound)
	}
}
