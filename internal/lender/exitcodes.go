package lender

import "strings"

// scriptFailures words the exit codes of the node scripts.
var scriptFailures = map[string]string{
	"10": "bad arguments",
	"11": "a missing prerequisite",
	"12": "that the machine is a head node",
	"13": "an unsuitable certificate",
	"14": "that the installer failed",
	"15": "that the node's services stayed down",
	"16": "that the watchdog could not start",
	"17": "that an earlier task still holds the machine",
	"19": "that the machine has an installation that is not hpcpool's",
	"20": "that the node would use more CPUs than the lender gave it",
	"21": "that ordinary users can change the script, the installer or their settings",
	"22": "that the machine's own name is not the one that the lender gives it",
}

// WithExitMeaning adds to a message that ends in "exited with status N".
func WithExitMeaning(message string) string {
	_, code, _ := strings.Cut(message, "exited with status ")
	if meaning, known := scriptFailures[code]; known {
		return message + ", which from our scripts means " + meaning
	}
	return message
}
