package daemon

import (
	"errors"
	"fmt"
	"io/fs"
	"sync"

	"github.com/hpcpool/hpcpool/internal/web/api"
)

// contact is the address and the token by which the commands reach this controller.
// That they cannot be saved is no reason to stop looking after the nodes.
type contact struct {
	stateDir, url, tokenFile string

	mu                   sync.Mutex
	announced, withdrawn bool
}

// check refuses a token file that is there, and of no use.
func (c *contact) check() error {
	if _, err := api.ReadToken(c.tokenFile); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// save writes whichever file is missing.
func (c *contact) save() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.withdrawn {
		return nil
	}
	_, err := api.EnsureToken(c.tokenFile)
	if c.announced {
		return err
	}
	if failure := api.Announce(c.stateDir, c.url); failure != nil {
		return errors.Join(err, fmt.Errorf("cannot note the address %s: %w", c.url, failure))
	}
	c.announced = true
	return err
}

// token is read for each login, so that one that is replaced holds at once. No token holds while the file is bad.
func (c *contact) token() string {
	token, _ := api.ReadToken(c.tokenFile) // The next save reports it.
	return token
}

func (c *contact) withdraw() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.withdrawn = true
	return api.Withdraw(c.stateDir)
}
