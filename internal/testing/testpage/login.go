package testpage

import (
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/chromedp"
)

// AnswerPrompts stands in for the person at the browser's login prompt, who tries the passwords
// in turn and then cancels. It returns a function that lists the prompts so far, by their words.
func (b *Tab) AnswerPrompts(passwords ...string) (prompts func() []string) {
	b.t.Helper()
	var seen notes
	// These calls fail only for a request that the page has given up.
	follow(chromedp.Events(b.ctx, fetch.RequestPaused), func(paused fetch.EventRequestPaused) {
		_, _ = chromedp.Call(b.ctx, fetch.ContinueRequest, fetch.ContinueRequestParams{RequestID: paused.RequestID})
	})
	follow(chromedp.Events(b.ctx, fetch.AuthRequired), func(prompt fetch.EventAuthRequired) {
		seen.add(prompt.AuthChallenge.Realm)
		answer := &fetch.AuthChallengeResponse{Response: fetch.AuthChallengeResponseResponseCancelAuth}
		if len(passwords) > 0 {
			answer = &fetch.AuthChallengeResponse{Response: fetch.AuthChallengeResponseResponseProvideCredentials, Username: "anyone", Password: passwords[0]}
			passwords = passwords[1:]
		}
		_, _ = chromedp.Call(b.ctx, fetch.ContinueWithAuth, fetch.ContinueWithAuthParams{RequestID: prompt.RequestID, AuthChallengeResponse: answer})
	})
	_, err := chromedp.Call(b.ctx, fetch.Enable, fetch.EnableParams{HandleAuthRequests: new(true)})
	b.must(err)
	return seen.all
}
