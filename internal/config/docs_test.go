package config

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/hpcpool/hpcpool/internal/text/units"
)

var rewrite = flag.Bool("rewrite", false, "write the tables of settings into the manual")

const manualPath = "../../docs/configuration.md"

func code(text string) string {
	if text == "" {
		return ""
	}
	return "`" + text + "`"
}

func markdownRow(cells ...string) string {
	for i := range cells {
		cells[i] = strings.ReplaceAll(cells[i], "|", `\|`)
	}
	return "| " + strings.Join(cells, " | ") + " |\n"
}

// spellings lists a setting's key, flag and variable, as far as it has them.
func spellings(s Row) string {
	var names []string
	if s.hasKey() {
		names = append(names, code(keyOf(s.Name)))
	}
	if s.hasFlag() {
		names = append(names, code("--"+s.Name))
	}
	if s.short != "" {
		names[len(names)-1] += ", " + code("-"+s.short)
	}
	if !s.fileOnly {
		names = append(names, code(Variable(s.Name)))
	}
	return strings.Join(names, "<br>")
}

func settingsTable(table []Row) string {
	text := "| Setting | Value | Default | Meaning |\n|---|---|---|---|\n"
	for _, s := range table {
		value := code(s.Target.label)
		if s.Target.isList() {
			value = "list of " + value
		}
		text += markdownRow(spellings(s), value, cmp.Or(code(s.Default), s.Derived), s.Help)
	}
	return text
}

func limitsTable() string {
	return "| What | Limit |\n|---|---|\n" +
		markdownRow("The file", units.FormatSize(maxFileSize)) +
		markdownRow("The file with its aliases written out", units.FormatSize(maxExpandedSize)) +
		markdownRow("Pools, and windows in a pool", fmt.Sprint(maxSections)) +
		markdownRow("Items in any other list", fmt.Sprint(maxItems)) +
		markdownRow("One value", units.FormatSize(maxValueSize)) +
		markdownRow("Characters in the name of a pool or node group", fmt.Sprint(MaxNameLength)) +
		markdownRow("A number", fmt.Sprint(maxCount)) +
		markdownRow("A duration", units.FormatDuration(maxDuration))
}

func readManual(t *testing.T) string {
	t.Helper()
	manual, err := os.ReadFile(manualPath)
	check(t, err)
	return strings.ReplaceAll(string(manual), "\r\n", "\n")
}

func TestManualListsEverySetting(t *testing.T) {
	manual := readManual(t)
	want := manual
	for name, table := range map[string]string{
		"site": settingsTable(newSite().table()), "pool": settingsTable(newPool().table()),
		"window": settingsTable(new(window).table()), "limits": limitsTable(),
	} {
		start, end := "<!-- generated: "+name+" -->\n", "<!-- end -->\n"
		before, rest, found := strings.Cut(want, start)
		_, after, ended := strings.Cut(rest, end)
		if !found || !ended {
			t.Fatalf("the manual has no place for the %s table", name)
		}
		want = before + start + "\n" + table + "\n" + end + after
	}
	if *rewrite {
		check(t, os.WriteFile(manualPath, []byte(want), 0o644))
	} else if manual != want {
		t.Error("docs/configuration.md is out of date: run go test ./internal/config -run Manual -rewrite")
	}
}

func TestManualsExamplesLoad(t *testing.T) {
	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(readManual(t), -1)
	if len(examples) == 0 {
		t.Fatal("the manual has no examples")
	}
	inSiteDir(t)
	for _, example := range examples {
		text := example[1]
		if !strings.HasPrefix(text, "mesos:") {
			text = basics + text
		}
		wantLines(t, mustLoadFile(t, text).Warnings)
	}
}
