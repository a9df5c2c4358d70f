package config

import (
	"regexp"
	"strings"
)

// hidden stands for a secret in everything that is shown.
const hidden = "(hidden)"

var (
	secretName = regexp.MustCompile(`(?i)passw|passphrase|secret|token|credential|signature|(api|access|auth|authentication|private)[_-]?key|(^|[_-])(key|pass|pwd|sig)$`)
	// pathName is a name like PASSWORD_FILE, whose value only says where a secret is.
	pathName = regexp.MustCompile(`(?i)(file|path|dir)$`)
)

func namesSecret(name string) bool {
	return secretName.MatchString(name) && !pathName.MatchString(name)
}

// hideLogin hides whatever comes before an @, which in a zk:// address may hold any character.
func hideLogin(address string) string {
	start := strings.Index(address, "://") + len("://")
	if at := strings.LastIndexByte(address, '@'); start >= len("://") && at >= start {
		return address[:start] + hidden + address[at:]
	}
	return address
}

// hideInURL hides a login, and a query that looks signed. Other text is left as it is.
func hideInURL(text string) string {
	if !strings.Contains(text, "://") {
		return text
	}
	base, query, hasQuery := strings.Cut(text, "?")
	if !hasQuery {
		return hideLogin(base)
	}
	for parameter := range strings.SplitSeq(query, "&") {
		if name, _, _ := strings.Cut(parameter, "="); namesSecret(name) {
			query = hidden
			break
		}
	}
	return hideLogin(base) + "?" + query
}

// hideInArguments hides URLs' secrets, and the values of options such as --password.
func hideInArguments(args []string) []string {
	shown := make([]string, len(args))
	valueIsSecret := false
	for i, arg := range args {
		isOption := strings.HasPrefix(arg, "-")
		cut := strings.IndexAny(arg, "=:")
		switch {
		case valueIsSecret && !isOption:
			shown[i] = hidden
		case cut > 0 && namesSecret(arg[:cut]):
			shown[i] = arg[:cut+1] + hidden
		default:
			shown[i] = hideInURL(arg)
		}
		valueIsSecret = isOption && cut < 0 && namesSecret(arg)
	}
	return shown
}
