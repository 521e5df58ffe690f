//go:build peers && peers_full

package peers

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/hexops/autogold/v2"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/standin"
	"github.com/tokenzero/tokenzero/replay"
)

// For each parser name of a peer, the family of that name spells a turn with calls. The peer's parser
// must read the same calls, or its structural tag admit them. testdata/parsers lists each outcome.
func TestThePeersParserNamesSelectFamiliesOfTheSameFormat(t *testing.T) {
	for _, peer := range []string{"vllm", "xgrammar"} {
		t.Run(peer, func(t *testing.T) {
			cmd := exec.CommandContext(t.Context(), Path(t, "vllm-python", "bin", "python"), "testdata/tool_parsers.py", peer)
			var log bytes.Buffer
			cmd.Env = append(os.Environ(), "VLLM_TARGET_DEVICE=cpu", "CUDA_VISIBLE_DEVICES=", "HF_HUB_OFFLINE=1")
			cmd.Stderr = &log
			stdin, _ := cmd.StdinPipe()
			stdout, _ := cmd.StdoutPipe()
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			answers := json.NewDecoder(stdout)
			var names []string
			if err := answers.Decode(&names); err != nil {
				t.Fatalf("%v, %v:\n%s", err, cmd.Wait(), &log)
			}
			var outcomes strings.Builder
			for _, name := range names {
				fmt.Fprintf(&outcomes, "%s: %s\n", name, tryParser(t, name, func(question chat.Value) (answer chat.Value) {
					fmt.Fprintln(stdin, question)
					if err := answers.Decode(&answer); err != nil {
						t.Fatal(err)
					}
					return answer
				}))
			}
			stdin.Close()
			if err := cmd.Wait(); err != nil {
				t.Errorf("%v:\n%s", err, &log)
			}
			autogold.ExpectFile(t, autogold.Raw(outcomes.String()), autogold.Dir("testdata/parsers"), autogold.Name(peer))
		})
	}
}

func tryParser(t *testing.T, name string, ask func(chat.Value) chat.Value) string {
	f, err := family.Lookup(name)
	if err != nil {
		return "no family"
	} else if !slices.Contains(standin.Families(), f) {
		return f.Name + " follows the model's response_template"
	}
	file, err := standin.File(f)
	if err != nil {
		t.Fatal(err)
	}
	c, _ := file.Case("auto")
	p, _ := f.Start(file.Setup(c))
	// A tool parser gets what follows reasoning.
	output := c.Completion
	if closer := p.Markers().ReasoningClose; closer != "" {
		_, output, _ = strings.Cut(output, closer)
	}
	var markers []string
	for _, token := range file.Vocab.Added() {
		markers = append(markers, token.Text)
	}
	answer := ask(chat.Object().With("name", chat.String(name)).With("tools", c.Request.Value().Get("tools")).
		With("markers", chat.ArrayOf(markers, chat.String)).With("output", chat.String(output)))
	sameCall := func(got chat.Value, want chat.ToolCall) bool {
		arguments, _ := chat.Parse([]byte(got.Items()[1].Text()))
		return got.Items()[0].Text() == want.Name && arguments.Equal(chat.MustParse(want.Arguments))
	}
	switch {
	case answer.Get("error").Given():
		return f.Name + " was not tried: " + answer.Get("error").Text()
	case answer.Get("tag").Given():
		return f.Name + " is " + admission(t, file, answer.Get("tag"), output)
	case slices.EqualFunc(answer.Get("calls").Items(), c.Message.ToolCalls, sameCall):
		return f.Name + " agrees"
	}
	return f.Name + " differs: " + answer.Get("calls").String()
}

func admission(t *testing.T, file *cases.File, tag chat.Value, output string) string {
	format, _ := grammar.Decode(tag)
	compiler, err := replay.NewCompiler(file.Vocab, file.StopIDs, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer compiler.Close()
	g, err := compiler.Compile(format)
	if err != nil {
		t.Fatal(err)
	}
	defer g.Close()
	walk := func(text string) replay.Outcome {
		verdict, err := g.Walk(append(standin.Encode(file.Vocab, text), standin.Stop))
		if err != nil {
			t.Fatal(err)
		}
		return verdict.Outcome
	}
	// Markup that the tag does not know would pass as free text, whatever the tool's name.
	return fmt.Sprintf("%s, and with an unknown tool %s", walk(output), walk(strings.ReplaceAll(output, "tide", "wave")))
}
