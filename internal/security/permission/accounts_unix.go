//go:build unix

package permission

import (
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// accounts are those who are not "others".
type accounts struct {
	self  int
	users []int
	// groups are those of the users, root apart.
	groups []int
	// passwd and group are the rows of the files of those names in /etc.
	passwd, group [][]string
}

func trustedAccounts() (accounts, error) {
	a := accounts{self: os.Geteuid(), users: []int{0}, passwd: readRows("/etc/passwd"), group: readRows("/etc/group")}
	// In a user namespace, the real root shows under another number.
	a = a.withOwnerOf("/").with(a.self)
	if a.self != 0 {
		more, _ := os.Getgroups()
		a.groups = slices.Concat(a.groups, more, []int{os.Getegid()})
	} else if caller, err := strconv.Atoi(os.Getenv("SUDO_UID")); err == nil {
		a = a.with(caller)
	}
	if service, err := user.Lookup(ServiceAccount); err == nil {
		a = a.with(number(service.Uid))
	}
	return a, nil
}

func (a accounts) withOwnerOf(path string) accounts {
	info, err := os.Stat(path)
	if err != nil {
		return a
	}
	return a.with(int(info.Sys().(*syscall.Stat_t).Uid))
}

func (a accounts) with(uid int) accounts {
	a.users = append(slices.Clone(a.users), uid)
	if account := rowOf(a.passwd, uid); account != nil && uid != 0 {
		a.groups = append(slices.Clone(a.groups), number(account[3]))
	}
	return a
}

// isOwnGroup reports whether a trusted account is in the group, and nobody else is known to be.
func (a accounts) isOwnGroup(gid int) bool {
	var members []string
	if group := rowOf(a.group, gid); group != nil {
		members = strings.Split(group[3], ",")
	}
	isOtherMember := func(account []string) bool {
		return !slices.Contains(a.users, number(account[2])) && (number(account[3]) == gid || slices.Contains(members, account[0]))
	}
	return slices.Contains(a.groups, gid) && !slices.ContainsFunc(a.passwd, isOtherMember)
}

// isPrivateGroup knows the group that is named after a user, for whom a umask of 002 is usual.
func (a accounts) isPrivateGroup(gid int) bool {
	group := rowOf(a.group, gid)
	return group != nil && a.isOwnGroup(gid) && slices.ContainsFunc(a.users, func(uid int) bool { return nameIn(a.passwd, uid) == group[0] })
}

// readRows is needed because os/user cannot list a group's members.
func readRows(path string) (rows [][]string) {
	text, _ := os.ReadFile(path) // A container may have none.
	for line := range strings.Lines(string(text)) {
		if row := strings.Split(strings.TrimSpace(line), ":"); len(row) >= 4 {
			rows = append(rows, row)
		}
	}
	return rows
}

func rowOf(rows [][]string, id int) []string {
	if i := slices.IndexFunc(rows, func(row []string) bool { return number(row[2]) == id }); i >= 0 {
		return rows[i]
	}
	return nil
}

func nameIn(rows [][]string, id int) string {
	if row := rowOf(rows, id); row != nil {
		return row[0]
	}
	return strconv.Itoa(id)
}

func number(text string) int {
	if id, err := strconv.Atoi(text); err == nil {
		return id
	}
	return -1
}
