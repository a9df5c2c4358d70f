package plain

// Join leaves out the empty parts.
func Join(separator string, parts ...string) string {
	var text string
	for _, part := range parts {
		if text == "" {
			text = part
		} else if part != "" {
			text += separator + part
		}
	}
	return text
}
