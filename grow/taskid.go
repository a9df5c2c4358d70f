package grow

import (
	"strconv"
	"strings"
	"time"
)

// A task's id reads pool.host.<cores>c.<launch time>, because Mesos's updates
// carry nothing else from which a lost row could be rebuilt.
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
