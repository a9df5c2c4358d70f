package store

import (
	"errors"
	"path"
	"slices"

	"github.com/go-zookeeper/zk"
)

// restrict gives the login alone the nodes that a controller without one left open.
// The state's own node goes last, so a run that is cut short is taken up again.
func (s *zooKeeperStore) restrict() error {
	if s.Login == "" {
		return nil
	}
	for _, node := range []string{s.Path, s.election()} {
		if err := s.restrictNode(node); err != nil {
			return err
		}
	}
	state := s.statePath("")
	if open, err := s.isOpen(state); err != nil || !open {
		return err
	}
	return s.restrictTree(state)
}

func (s *zooKeeperStore) restrictTree(node string) error {
	children, _, err := s.conn.Children(node)
	if err != nil {
		return err
	}
	for _, child := range children {
		if err := s.restrictTree(path.Join(node, child)); err != nil {
			return err
		}
	}
	return s.restrictNode(node)
}

// restrictNode leaves an ACL that an administrator chose.
func (s *zooKeeperStore) restrictNode(node string) error {
	if open, err := s.isOpen(node); err != nil || !open {
		return err
	}
	_, err := s.conn.SetACL(node, s.acl, anyVersion)
	return err
}

func (s *zooKeeperStore) isOpen(node string) (bool, error) {
	acl, _, err := s.conn.GetACL(node)
	if errors.Is(err, zk.ErrNoNode) {
		return false, nil
	}
	return slices.Equal(acl, zk.WorldACL(zk.PermAll)), err
}
