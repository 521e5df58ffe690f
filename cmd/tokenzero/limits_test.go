package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
)

const textSchema = `{"type":"object","properties":{"v":{"type":"string"}},"required":["v"]}`

func TestLimitsSchemaTooDeepToRead(t *testing.T) {
	t.Parallel()
	dir := inputsFor(t, holding("v", strings.Repeat(`{"type":"array","items":`, 20_000)+"{}"+strings.Repeat("}", 20_000)), `{"v": []}`)
	for _, line := range everyCommand {
		capped(t, dir, line).want(t, 2, "nested deeper than the limit of 256 levels")
	}
}

func TestLimitsLargeInputThatWorks(t *testing.T) {
	var optional []string
	for i := range 500 {
		optional = append(optional, fmt.Sprintf(`"p%d":{"type":"string"}`, i))
	}
	for name, input := range map[string][2]string{
		"maxLength 100000":        {holding("v", `{"type":"string","maxLength":100000}`), `{"v": "Cork"}`},
		"500 optional properties": {`{"type":"object","properties":{` + strings.Join(optional, ",") + `}}`, `{"p499": "Cork"}`},
		"70000 spaces":            {textSchema, `{"v": "Cork` + strings.Repeat(" ", 70_000) + `"}`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := inputsFor(t, input[0], input[1])
			for command, line := range everyCommand {
				if (command == "check" || command == "mutate" || command == "explain") && !testenv.Full() {
					continue // these take most of the time
				}
				want := map[string]string{"explain": "replay: passed", "grammar": "hostile", "render": "hostile", "parse": "Cork"}[command]
				if want == "" {
					want = "PASS"
				}
				capped(t, dir, line).want(t, 0, want)
			}
		})
	}
}

func TestLimitsOneOfDoubled14Times(t *testing.T) {
	t.Parallel()
	schema, value := `{"type":"integer"}`, "1"
	for range 14 {
		schema, value = `{"oneOf":[`+holding("a", schema)+","+holding("b", schema)+"]}", `{"a": `+value+"}"
	}
	dir := inputsFor(t, holding("v", schema), `{"v": `+value+"}")
	compiling, others := []string{"replay"}, []string{}
	if testenv.Full() {
		compiling, others = []string{"replay", "mutate", "explain"}, []string{"grammar", "render", "parse"}
	}
	for _, command := range compiling {
		capped(t, dir, everyCommand[command]+" --grammar-timeout 200ms").want(t, 1, "XGrammar was still compiling the grammar after 200ms")
	}
	for _, command := range others {
		capped(t, dir, everyCommand[command]).want(t, 0, "hostile")
	}
	capped(t, dir, everyCommand["check"]).want(t, 2, "more than the limit of 10000 objects")
}

// Through $ref a small schema doubles as often as it likes. XGrammar takes that in its stride, and a validator does not.
func TestLimitsReferencesDoubled40Times(t *testing.T) {
	t.Parallel()
	definitions := `"d0":{"type":"integer"}`
	for i := range 40 {
		definitions += fmt.Sprintf(`,"d%d":{"anyOf":[{"$ref":"#/$defs/d%d"},{"$ref":"#/$defs/d%[2]d"}]}`, i+1, i)
	}
	dir := inputsFor(t, `{"$defs":{`+definitions+"},"+holding("v", `{"$ref":"#/$defs/d40"}`)[1:], `{"v": 1}`)
	const refusal = "more than the limit of 10000 subschemas to one value"
	capped(t, dir, everyCommand["mutate"]).want(t, 0, refusal)
	capped(t, dir, everyCommand["check"]).want(t, 2, refusal)
}

func TestLimitsVocabularyOf2To31(t *testing.T) {
	t.Parallel()
	dir := inputsFor(t, textSchema, `{"v": "Cork"}`)
	for _, name := range []string{"cases.json", "model/config.json"} {
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		writeFile(t, dir, name, chat.MustParse(string(data)).With("vocab_size", chat.Int(1<<31)).String())
	}
	for _, line := range everyCommand {
		capped(t, dir, line).want(t, 2, "vocabulary size 2147483648 is outside the limit of 1 to 4194304")
	}
}

func TestLimitsEndlessTemplate(t *testing.T) {
	t.Parallel()
	dir := inputsFor(t, textSchema, `{"v": "Cork"}`)
	writeFile(t, dir, "model/chat_template.jinja", strings.Repeat("{% for i in range(99999) %}", 3)+strings.Repeat("{% endfor %}", 3))
	commands := []string{"render"} // each runs until its fuel is spent
	if testenv.Full() {
		commands = append(commands, "grammar", "parse", "check")
	}
	for _, command := range commands {
		capped(t, dir, everyCommand[command]+" --family qwen3").want(t, 2, "does a loop never end?")
	}
}

func TestLimitsOfSize(t *testing.T) {
	t.Parallel()
	dir := inputsFor(t, textSchema, `{"v": "Cork"}`)
	data, err := os.ReadFile(filepath.Join(dir, "cases.json"))
	if err != nil {
		t.Fatal(err)
	}
	writeFile(t, dir, "cases.json", strings.Replace(string(data), `"generation_token_ids":[`, `"generation_token_ids":[`+strings.Repeat("1,", 1<<20), 1))
	capped(t, dir, "replay cases.json").want(t, 2, "1048576")
	for _, name := range []string{"cases.json", "request.json"} {
		if err := os.Truncate(filepath.Join(dir, name), 1<<30); err != nil {
			t.Fatal(err)
		}
	}
	for _, command := range []string{"replay", "render"} {
		capped(t, dir, everyCommand[command]).want(t, 2, "larger than the limit of 64 MB")
	}
}

// The text sets the window's title, clears the screen, returns the cursor, and reverses what follows.
func TestModelOutputCannotSteerTheTerminal(t *testing.T) {
	t.Parallel()
	const steering = `STEER\u001b]0;x\u0007\u001b[2J\r\u009b2J\u202e`
	dir := inputsFor(t, holding("STEER", `{"const":"`+steering+`"}`), `{"STEER": "STEER\u009b2J\u202e"}`)
	data, err := os.ReadFile(filepath.Join(dir, "cases.json"))
	if err != nil {
		t.Fatal(err)
	}
	renamed := regexp.MustCompile(`"(model_id|fidelity)":"`).ReplaceAllLiteralString(string(data), `"x":"`)
	renamed = strings.Replace(renamed, `"cases":{"required"`, `"model_id":"`+steering+`","fidelity":"`+steering+`","cases":{"`+steering+`"`, 1)
	writeFile(t, dir, "cases.json", renamed)
	writeFile(t, dir, "drift.json", strings.Replace(renamed, `"completion":"`, `"completion":"`+steering, 1))
	writeFile(t, dir, "free.json", strings.Replace(renamed, `"coverage":`, `"format":{"type":"any_text"},"coverage":`, 1))
	writeFile(t, dir, "output.txt", chat.MustParse(`"`+steering+`"`).Text()+"\x9b<tool_call>\n\x1b[2J")
	writeFile(t, dir, "raising.jinja", `{{ raise_exception("`+chat.MustParse(`"`+steering+`"`).Text()+`") }}`)
	for _, line := range []string{
		"replay cases.json", "replay cases.json --format json", "replay cases.json --format junit", "replay cases.json --format html",
		"replay drift.json", "mutate free.json", "explain cases.json", "explain drift.json", "explain cases.json --case other",
		"grammar --model ./model request.json", everyCommand["grammar"], everyCommand["parse"],
		"render --model ./model --chat-template raising.jinja request.json",
	} {
		output := capped(t, dir, line).output
		steers := func(r rune) bool {
			return unicode.IsControl(r) && r != '\n' && r != '\t' || unicode.Is(unicode.Bidi_Control, r)
		}
		if !strings.Contains(output, "STEER") {
			t.Errorf("%s does not print the text:\n%.1000s", line, output)
		} else if i := strings.IndexFunc(output, steers); i >= 0 || !utf8.ValidString(output) {
			t.Errorf("%s prints %.100q", line, output[max(0, i-40):])
		}
	}
}
