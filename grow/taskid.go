package grow

import (
	"strconv"
	"strings"
	"time"
)

// A task's id reads pool.host.<cores>c.<launch time>, because a lender's updates
// may carry nothing else from which a lost row could be rebuilt.
func newTaskID(pool, host string, cores int, now time.Time) string {
	return pool + "." + host + "." + strconv.Itoa(cores) + "c." + strconv.FormatInt(now.UnixMicro(), 36)
}

type taskIdentity struct {
	pool, host string
	cores      int
}

func parseTaskID(id string) (taskIdentity, bool) {
	pool, rest, _ := strings.Cut(id, ".")
	rest, _ = cutLastField(rest)
	host, size := cutLastField(rest)
	digits, marked := strings.CutSuffix(size, "c")
	cores, err := strconv.Atoi(digits)
	if !marked || err != nil || cores < 0 || cores > maxMachineCores || pool == "" || !usableHostName(host) {
		return taskIdentity{}, false
	}
	return taskIdentity{pool: pool, host: host, cores: cores}, true
}

func cutLastField(text string) (rest, last string) {
	dot := strings.LastIndexByte(text, '.')
	return text[:max(dot, 0)], text[dot+1:]
}

// usableHostName admits what can go unescaped into a task id, and so into a
// folder name on any machine. An address would give a node name of digits only.
func usableHostName(host string) bool {
	const longestHostName = 180
	odd := func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '-' && r != '_' && r != '.'
	}
	return len(host) <= longestHostName && !strings.ContainsFunc(host, odd) &&
		strings.Trim(shortName(host), "0123456789") != "" && host[0] != '-'
}
