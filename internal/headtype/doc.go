// Package headtype has a subpackage for each type of head node, with its settings
// and its part of doctor. The test here is the smallest example of one.
package headtype
