package config

import (
	"slices"
	"strings"
)

// Row is one setting of a table. Other packages add theirs to the site's table or the pools'.
// A row with no Target adds its Help and Derived to those of the setting of that name.
type Row struct {
	// Name is the flag's, from which the key and the variable follow.
	Name string
	// Before names the row that follows it in listings. Without that it comes last.
	Before string
	Target Target
	// Default is written as someone would. Derived describes one that follows from other settings.
	Default, Derived string
	Help             string
	// Cluster marks a pool setting that, outside the pools, also says which head to talk to.
	Cluster bool
	// Reloadable marks a site setting that a reload applies, as it does every pool setting.
	Reloadable bool

	short               string
	fileOnly, notInFile bool
	// headAccess marks one that goes into the head's client without saying which
	// cluster it serves, so that a reload can apply it by replacing the client.
	headAccess bool
}

func (r Row) isNote() bool  { return r.Target.store == nil }
func (r Row) hasFlag() bool { return !r.fileOnly && !r.Target.secret }
func (r Row) hasKey() bool  { return !r.notInFile && !r.Target.secret }

func keyOf(name string) string { return strings.ReplaceAll(name, "-", "_") }

const variablePrefix = "HPCPOOL_"

// Variable returns the environment variable that stands for a flag.
func Variable(flag string) string { return variablePrefix + strings.ToUpper(keyOf(flag)) }

// allSettings returns the top level's table, bound to fields that nobody reads.
func allSettings() []Row { return append(newSite().table(), newPool().table()...) }

// rowNamed needs a name that the table has.
func rowNamed(table []Row, name string) *Row { return &table[indexOf(table, name)] }

func indexOf(table []Row, name string) int {
	return slices.IndexFunc(table, func(r Row) bool { return r.Name == name })
}

// withRows adds the rows of the head types to a table.
func withRows[Part interface{ Rows() []Row }](table []Row, parts []Part) []Row {
	for _, part := range parts {
		for _, r := range part.Rows() {
			r.headAccess = true
			switch {
			case r.isNote():
				noted := rowNamed(table, r.Name)
				noted.Help += r.Help
				noted.Derived += r.Derived
			case r.Before == "":
				table = append(table, r)
			default:
				table = slices.Insert(table, indexOf(table, r.Before), r)
			}
		}
	}
	return table
}
