package daemon

import (
	"errors"
	"fmt"
	"sync"

	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/web/api"
)

// contact is the address and the tokens by which this controller is reached.
// That they cannot be saved is no reason to stop looking after the nodes.
type contact struct {
	stateDir, url string
	// inForce gives the settings, in which a reload may name other token files.
	inForce func() *config.Settings

	mu                   sync.Mutex
	announced, withdrawn bool
}

// withSoundTokens has a reload refuse the token files that a start would.
func withSoundTokens(load func() (*config.Settings, error)) func() (*config.Settings, error) {
	return func() (*config.Settings, error) {
		settings, err := load()
		if err != nil {
			return nil, err
		}
		return settings, api.CheckTokens(settings.TokenFiles())
	}
}

// save writes whichever file is missing.
func (c *contact) save() (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.withdrawn {
		return nil
	}
	for _, path := range c.inForce().TokenFiles() {
		_, failure := api.EnsureToken(path)
		err = errors.Join(err, failure)
	}
	if c.announced {
		return err
	}
	if failure := api.Announce(c.stateDir, c.url); failure != nil {
		return errors.Join(err, fmt.Errorf("cannot note the address %s: %w", c.url, failure))
	}
	c.announced = true
	return err
}

func (c *contact) token() string     { return tokenIn(c.inForce().TokenFile) }
func (c *contact) readToken() string { return tokenIn(c.inForce().ReadTokenFile) }

// tokenIn is called for each login, so that a token that is replaced holds at once. None holds while its file is bad.
func tokenIn(path string) (token string) {
	if path != "" {
		token, _ = api.ReadToken(path) // The next save reports it.
	}
	return token
}

func (c *contact) withdraw() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.withdrawn = true
	return api.Withdraw(c.stateDir)
}
