package batch

import (
	"slices"
	"strconv"
	"strings"

	"github.com/hpcpool/hpcpool/framework"
)

// The variables that every rank gets, and what Job.Expand replaces with their values.
const (
	RankVariable = "HPCPOOL_RANK"
	SizeVariable = "HPCPOOL_SIZE"
	RankMark     = "{{rank}}"
	SizeMark     = "{{size}}"
)

// commandFor is a rank's command on a machine.
func (j *Job) commandFor(rank int, machine framework.Offer) framework.Command {
	command := j.commandWith(framework.EnvVar{Name: RankVariable, Value: strconv.Itoa(rank)})
	command.Args = slices.Clone(command.Args)
	if j.Expand {
		marks := strings.NewReplacer(RankMark, strconv.Itoa(rank), SizeMark, strconv.Itoa(j.Size))
		for i, arg := range command.Args {
			command.Args[i] = marks.Replace(arg)
		}
	}
	if j.Shell {
		command.Args = inShell(command.Args, machine)
	}
	return command
}

func (j *Job) commandWith(variable framework.EnvVar) framework.Command {
	command := j.Command
	command.Env = append(slices.Clip(command.Env), variable, framework.EnvVar{Name: SizeVariable, Value: strconv.Itoa(j.Size)})
	return command
}

// looksLikeScript reports whether the command may be a whole line in quotes, as ssh takes one.
func (j *Job) looksLikeScript() bool {
	return !j.Shell && len(j.Command.Args) == 1 && strings.ContainsAny(j.Command.Args[0], " |;")
}

// inShell avoids cmd.exe, which cannot undo the quoting of a Windows agent.
func inShell(args []string, machine framework.Offer) []string {
	if machine.IsWindows() {
		return []string{"powershell.exe", "-NoProfile", "-NonInteractive", "-Command", strings.Join(args, " ")}
	}
	return []string{"/bin/sh", "-c", strings.Join(args, " ")}
}

// rankScript is what Hydra has a shell run for each rank. Hydra's own command line
// would not do: it takes a lone ":" for itself, mixes the ranks' unfinished lines,
// and lets the others run on when a rank fails before MPI_Init.
func (j *Job) rankScript() string {
	args := j.Command.Args
	if j.Shell {
		args = inShell(args, framework.Offer{})
	}
	replacements := []string{"'", `'\''`}
	if j.Expand {
		replacements = append(replacements, RankMark, `'"$PMI_RANK"'`, SizeMark, strconv.Itoa(j.Size))
	}
	quoting := strings.NewReplacer(replacements...)
	var words strings.Builder
	for _, arg := range args {
		words.WriteString(" '" + quoting.Replace(arg) + "'")
	}
	return `echo ` + rankStartedWord + `; cd "$MESOS_SANDBOX" && (export ` + RankVariable + `="$PMI_RANK"; unset ` + scriptVariable + `; exec` + words.String() + `)` +
		` </dev/null >"` + rankFile("$PMI_RANK", stdout) + `" 2>"` + rankFile("$PMI_RANK", stderr) + `"` +
		` || { status=$?; echo "` + rankFailedWord + ` $PMI_RANK $status"; exit $status; }`
}

// rankFile is where in its machine's sandbox an MPI rank writes.
func rankFile(rank string, s stream) string { return "rank-" + rank + "." + string(s) }
