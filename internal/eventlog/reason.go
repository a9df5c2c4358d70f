package eventlog

import (
	"slices"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
)

// linesDropped is the log's own notice.
const linesDropped heartbeat.Reason = "lines-dropped"

// HistoryDamaged tells of stored lines that cannot be read.
const HistoryDamaged heartbeat.Reason = "history-damaged"

// Reasons lists every reason that this release writes.
func Reasons() []grow.ReasonText {
	return append(grow.Reasons(),
		grow.ReasonText{Reason: linesDropped, Meaning: "lines came faster than they could be written, and some were dropped"},
		grow.ReasonText{Reason: HistoryDamaged, Meaning: "a part of the stored history cannot be read, and is left out"},
	)
}

var meanings = func() map[heartbeat.Reason]string {
	byName := map[heartbeat.Reason]string{}
	for _, known := range Reasons() {
		byName[known.Reason] = known.Meaning
	}
	return byName
}()

// Meaning explains a reason, or is empty for one that this release does not know.
func Meaning(reason heartbeat.Reason) string { return meanings[reason] }

// troubles are the reasons that make a transition or a notice a warning.
var troubles = []heartbeat.Reason{
	grow.ReasonUnhealthy, grow.ReasonFaulty, grow.ReasonProvisionTimeout, grow.ReasonResumeTimeout, grow.ReasonBackInUse, grow.ReasonTaskCameBack,
	grow.ReasonStuckDrain, grow.ReasonDrainTimeout, grow.ReasonForced, grow.ReasonSetupFailed, grow.ReasonTaskEnded, grow.ReasonLaunchLost,
	grow.ReasonTaskUnreachable, grow.ReasonEntryStuck, grow.ReasonQuarantined, grow.ReasonChangeFailed, grow.ReasonStrayTask,
	grow.ReasonDeposed, grow.ReasonFrameworkRemoved, grow.ReasonNamesake, grow.ReasonCallFailed, grow.ReasonReloadRefused, grow.ReasonConfigWarning,
	linesDropped, HistoryDamaged, grow.ReasonLogWriteFailed, grow.ReasonDiedBusy, grow.ReasonTokenRefused,
}

func levelOf(event grow.Event) Level {
	canBeTrouble := event.Kind == grow.Transition || event.Kind == grow.Noticed
	if event.Kind == grow.Raised || canBeTrouble && slices.Contains(troubles, event.Reason) {
		return Warn
	}
	return Info
}
