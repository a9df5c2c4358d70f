package config

import (
	"regexp"
	"strings"
)

// hidden stands for a secret in everything that is shown.
const hidden = "(hidden)"

var (
	secretName = regexp.MustCompile(`(?i)passw|passphrase|secret|token($|[^i])|jwt|credential|signature|(api|access|auth|authentication|private)[_-]?key|(^|[_-])(key|pass|pwd|sig)$`)
	// pathName is a name like PASSWORD_FILE, whose value only says where a secret is.
	pathName = regexp.MustCompile(`(?i)(file|path|dir)$`)
	// urlLogin allows for a slash in a password, and passes over an @ in a path.
	urlLogin = regexp.MustCompile(`://([^/\s:]*:\d*[^\d/\s]\S*|[^/\s]*)@`)
	// assignment starts a value: NAME= anywhere, or a Windows option's NAME: at the start.
	assignment = regexp.MustCompile(`^[-/]?[\w-]+:|[\w.-]+=`)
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
	if schemeOf(text) == "zk" {
		return hideLogin(text)
	}
	base, query, hasQuery := strings.Cut(text, "?")
	base = urlLogin.ReplaceAllLiteralString(base, "://"+hidden+"@")
	if !hasQuery {
		return base
	}
	for parameter := range strings.SplitSeq(query, "&") {
		if name, _, _ := strings.Cut(parameter, "="); namesSecret(name) {
			query = hidden
			break
		}
	}
	return base + "?" + query
}

// hideInText also hides all that follows a name such as Password=, as in a connection string.
func hideInText(text string) string {
	text = hideInURL(text)
	for _, at := range assignment.FindAllStringIndex(text, -1) {
		if namesSecret(text[at[0] : at[1]-1]) {
			return text[:at[1]] + hidden
		}
	}
	return text
}

// HideInVariable returns a variable's value, with any secret hidden.
func HideInVariable(name, value string) string {
	if namesSecret(name) {
		return hidden
	}
	return hideInText(value)
}

// HideInArguments hides URLs' secrets, and the values of options such as --password.
func HideInArguments(args []string) []string {
	shown := make([]string, len(args))
	valueIsSecret := false
	for i, arg := range args {
		isOption := strings.HasPrefix(arg, "-")
		if shown[i] = hideInText(arg); valueIsSecret && !isOption {
			shown[i] = hidden
		}
		valueIsSecret = isOption && !strings.ContainsAny(arg, "=:") && namesSecret(arg)
	}
	return shown
}
