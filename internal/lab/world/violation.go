package world

import (
	"fmt"
	"slices"
	"time"
)

// Rule names something that a controller must never do.
type Rule string

// The rules that the lab enforces.
const (
	KilledUnderJob     Rule = "killed-under-job"
	RemovedUnderJob    Rule = "removed-under-job"
	ChangedForeignNode Rule = "changed-foreign-node"
	TwoTasksOnHost     Rule = "two-tasks-on-host"
	TemplateRepeated   Rule = "template-repeated"
	AbortedMaster      Rule = "aborted-master"
)

// Violation is one breach of a rule.
type Violation struct {
	Time   time.Time `json:"time"`
	Rule   Rule      `json:"rule"`
	Detail string    `json:"detail"`
}

func (v Violation) String() string { return fmt.Sprintf("%s: %s", v.Rule, v.Detail) }

// Violate records a breach.
func (w *World) Violate(rule Rule, format string, args ...any) {
	w.violations = append(w.violations, Violation{time.Now(), rule, fmt.Sprintf(format, args...)})
}

// Violations lists the breaches so far, oldest first.
func (w *World) Violations() []Violation { return slices.Clone(w.violations) }
