package cli

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/hpcpool/hpcpool/internal/text/plain"
	"github.com/hpcpool/hpcpool/internal/web/api"
	"github.com/hpcpool/hpcpool/internal/web/explain"
)

func init() { register(newExplainCommand) }

// widestProse is as long as a line can be and still read well.
const widestProse = 100

func newExplainCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "explain [POOL|LEASE|NODE]",
		Short: "Say why a pool grows, waits or shrinks, and what would change it",
		Long: `Puts a running controller's present decisions into sentences: the figures behind
them, why offers were declined, and what would change them. A NODE is a name on
the head or a host name. One that was returned long ago is explained from the
heartbeat log in the state directory; 'hpcpool log --timeline NODE' has all its lives.

The flags that it names are those of 'hpcpool run'. In a file, --max-nodes is max_nodes.`,
		Example: `  hpcpool explain
  hpcpool explain --job 1234     # why is it still queued?
  hpcpool explain gpu
  hpcpool explain node-07`,
		Args: nameArgument("pool or node", false),
	}
	r := addRemoteFlags(command, allPools, allLeases, allNodes, failedHosts)
	job := addTextFlag(command, "job", "say why the job with this `ID` is still queued")
	command.RunE = func(command *cobra.Command, args []string) error {
		out, asksForJob := command.OutOrStdout(), command.Flags().Changed("job")
		if asksForJob && (len(args) > 0 || strings.TrimSpace(*job) == "") {
			return badInput(errors.New("give --job with the job's id, and no other name"))
		}
		err := askController(command, r, func(client *api.Client) (api.Explanation, error) {
			if asksForJob {
				return client.ExplainJob(command.Context(), *job)
			}
			return r.explain(command.Context(), client, optionalName(args))
		}, func(explanation api.Explanation) string {
			return explanationText(explanation, proseWidth(out), plain.WantsColour(out))
		})
		if errors.Is(err, api.ErrUnreachable) && len(args) > 0 {
			return fmt.Errorf("%w\nFor a node's past, 'hpcpool log --timeline NODE' needs no controller", err)
		}
		return err
	}
	return command
}

// proseWidth leaves each sentence on one line for a program.
func proseWidth(out io.Writer) int {
	if file, isFile := out.(*os.File); isFile {
		if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
			return min(width-1, widestProse)
		}
	}
	return math.MaxInt
}

func explanationText(explanation api.Explanation, width int, colour bool) string {
	text := colouredText{colour: colour}
	paragraph := func(colour plain.Colour, lead, sentence string) {
		line := lead
		for i, word := range strings.Fields(plain.Line(sentence)) {
			switch {
			case i == 0:
				line += word
			case utf8.RuneCountInString(line+" "+word) <= width:
				line += " " + word
			default:
				text.line(colour, line)
				line = strings.Repeat(" ", len(lead)) + word
			}
		}
		text.line(colour, line)
	}

	for i, section := range explanation.Sections {
		if i > 0 {
			text.line(nil, "")
		}
		headline := plain.Bold
		if section.Level == explain.Attention {
			headline = plain.BoldYellow
		}
		paragraph(headline, "", section.Headline)
		for _, fact := range section.Facts {
			paragraph(nil, "  - ", fact)
		}
		if section.Output != "" {
			text.line(plain.Dim, "  The setup's output ended:")
		}
		for _, line := range plain.Quoted(section.Output) {
			text.line(nil, "  "+line)
		}
		if len(section.Remedies) > 0 {
			text.line(plain.Dim, "  What would change it:")
		}
		for _, remedy := range section.Remedies {
			paragraph(nil, "  > ", remedy)
		}
	}
	if theirs := explanation.Time.Format("-07:00"); theirs != explanation.Time.In(time.Local).Format("-07:00") {
		text.line(nil, "")
		text.line(plain.Dim, "Times are the controller's, at UTC"+theirs+".")
	}
	return text.String()
}
