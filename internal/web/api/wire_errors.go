package api

// Error is the body of every reply that is not a success.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"error"`
	// nonce came in a header, for signing a second try.
	nonce string
}

func (e *Error) Error() string { return e.Message }

// Code sorts errors for programs.
type Code string

// The codes.
const (
	BadRequest    Code = "bad-request"
	Unauthorized  Code = "unauthorized"
	Forbidden     Code = "forbidden"
	UnknownName   Code = "unknown-name"
	UnknownRoute  Code = "unknown-route"
	WrongMethod   Code = "wrong-method"
	TooLarge      Code = "too-large"
	Conflict      Code = "conflict"
	NotSaved      Code = "not-saved"
	ReloadRefused Code = "reload-refused"
	NotActive     Code = "not-active"
	NotReady      Code = "not-ready"
	NoAnswer      Code = "no-answer"
)
