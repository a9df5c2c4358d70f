package grow

import (
	"regexp"
	"strconv"
	"time"
)

// A task's id reads pool.host.<cores>c.<launch time>, because Mesos's updates
// carry nothing else from which a lost row could be rebuilt.
var taskIDPattern = regexp.MustCompile(`^([\w-]+)\.([\w.-]+)\.(\d{1,9})c\.[0-9a-z]+$`)

func newTaskID(pool, host string, cores int, now time.Time) string {
	return pool + "." + host + "." + strconv.Itoa(cores) + "c." + strconv.FormatInt(now.UnixMicro(), 36)
}

type taskIdentity struct {
	pool, host string
	cores      int
}

func parseTaskID(id string) (taskIdentity, bool) {
	parts := taskIDPattern.FindStringSubmatch(id)
	if parts == nil || !usableHostName(parts[2]) {
		return taskIdentity{}, false
	}
	cores, err := strconv.Atoi(parts[3])
	return taskIdentity{pool: parts[1], host: parts[2], cores: cores}, err == nil
}
