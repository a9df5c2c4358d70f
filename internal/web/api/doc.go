// Package api is the controller's HTTP interface: its JSON, server, client and token.
//
// The JSON is a promise to scripts. Fields may be added; none changes its meaning.
// Lists are never null, and a time that does not apply is left out.
package api
