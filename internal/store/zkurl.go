package store

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/hpcpool/hpcpool/internal/security/insecure"
	"github.com/hpcpool/hpcpool/internal/zkaddr"
)

const longestPath = 1024

// ensemble is the address of the state.
type ensemble struct{ zkaddr.Address }

// CheckZooKeeperURL reports what is wrong with a zk://[user:password@]host:port,host:port/path
// address. It contacts nothing.
func CheckZooKeeperURL(url string) error {
	_, err := parseEnsemble(url)
	return err
}

// CheckZooKeeperAccess reports an address that leaves the state, or its password, open to others.
func CheckZooKeeperAccess(url string, consent insecure.Consent) error {
	e, err := parseEnsemble(url)
	switch {
	case err != nil:
		return err
	case e.Login == "":
		return consent.Check(insecure.OpenState)
	}
	return consent.CheckPlainText(insecure.ZooKeeper, e.Servers...)
}

func parseEnsemble(url string) (ensemble, error) {
	address, err := zkaddr.Parse(url)
	switch {
	case err != nil:
	case address.Path == "/":
		err = errors.New("has no path, such as /hpcpool")
	case strings.HasPrefix(address.Path+"/", "/zookeeper/"):
		err = errors.New("has a path that ZooKeeper keeps for itself")
	case len(address.Path) > longestPath:
		err = fmt.Errorf("has a path of more than %d bytes", longestPath)
	case strings.ContainsFunc(address.Path, illegalInPath):
		err = errors.New("has a character in its path that ZooKeeper does not allow")
	default:
		return ensemble{address}, nil
	}
	return ensemble{}, fmt.Errorf("the address of the state %w: write it as %s", err, zkaddr.Form)
}

func illegalInPath(r rune) bool {
	return unicode.IsControl(r) || r >= 0xD800 && r <= 0xF8FF || r >= 0xFFF0
}
