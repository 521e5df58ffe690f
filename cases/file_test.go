package cases_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/vocab"
)

const (
	aGrammar = `{"format":{"type":"future_node","knob":1.0},"coverage":"from_token_zero"}`
	header   = `{"model_id":"org/m","vocab_size":10,"all_stop_token_ids":[9],`
	minimal  = header + `"note":"kept","cases":{"a":{"grammar":` + aGrammar + `,"completion":"x","generation_token_ids":[1,9],"why":"kept too"}}}`
	shared   = header + `"grammars":[{"grammar":` + aGrammar + `,"generations":{` +
		`"a":{"completion":"x","generation_token_ids":[1,9]},"b":{"completion":"","generation_token_ids":[9]}}}]}`
)

func TestBothOfVLLMsLayoutsAreReadAndNothingIsLost(t *testing.T) {
	f, err := cases.Decode([]byte(shared))
	if err != nil || len(f.Cases) != 2 || f.Name(f.Cases[1]) != "m/b" || f.Cases[1].Grammar.Format.Type() != "future_node" {
		t.Fatalf("got %+v, %v", f, err)
	}
	if f, err = cases.Decode([]byte("\ufeff" + strings.ReplaceAll(minimal, ",", ",\r\n"))); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{`"note": "kept"`, `"why": "kept too"`, `"knob": 1.0`, `"generation_token_ids": [1, 9]`} {
		if !strings.Contains(string(f.Encode()), want) {
			t.Errorf("no %s in\n%s", want, f.Encode())
		}
	}
}

func TestAnErrorIsOneLineThatNamesThePlace(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{`"cases":{`, `"cases":{,`, "line 1, column"},
		{`"model_id":"org/m",`, "", "model_id: is missing"},
		{`"completion":"x",`, "", "cases.a.completion: is missing"},
		{"[1,9]", "[-1,9]", "cases.a.generation_token_ids[0]: token ID -1 is negative"},
		{"[1,9]", "[1,10]", "generation_token_ids[1]: token ID 10 is out of range"},
		{"[1,9]", "[1.5]", "want a token ID, got 1.5"},
		{"[9],", "[],", "all_stop_token_ids: the stop set is empty"},
		{"from_token_zero", "all", `cases.a.grammar.coverage: unknown coverage "all"`},
		{`"note"`, `"format_version":3,"note"`, "format_version: unknown version 3"},
		{`"vocab_size":10`, `"vocab_size":2147483648`, "vocab_size: vocabulary size 2147483648 is outside the limit"},
		{`"why"`, `"tool_strict_level":"most","why"`, "unknown strict level"},
		{`"why"`, `"request":{"tools":7},"why"`, "cases.a.request: tools: want array"},
		{`"cases":{"a"`, `"cases":{},"b":{"a"`, "the file has no case"},
	} {
		_, err := cases.Decode([]byte(strings.Replace(minimal, c.from, c.to, 1)))
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func TestOneBadFileDoesNotHideTheOthers(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{"a.json": "{", "b.json": minimal, "notes.txt": "{"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	files, err := cases.ReadAll(dir, t.TempDir())
	if len(files) != 1 || err == nil || !strings.Contains(err.Error(), "a.json: line 1") || !strings.Contains(err.Error(), "no case file") {
		t.Errorf("got %d files, %v", len(files), err)
	}
}

func TestAFileThatCouldNotBeReadIsNotWritten(t *testing.T) {
	f, _ := cases.Decode([]byte(minimal))
	path := filepath.Join(t.TempDir(), "new", "m.json")
	if err := f.Write(path); err != nil {
		t.Fatal(err)
	}
	f.StopIDs = nil
	if _, errRead := cases.Read(path); f.Write(path) == nil || errRead != nil {
		t.Errorf("the bad file was written, or the good one is gone: %v", errRead)
	}
}

func TestEmbedKeepsPartsOfCharactersAndTheNeighboursThatMasksNeed(t *testing.T) {
	var tokens []vocab.Token
	for id, text := range []string{"}\n", "}}\n", "}}", "}}}}", "\xf0\x9f", "unused", "<stop>"} {
		tokens = append(tokens, vocab.Token{ID: id, Text: text})
	}
	v, _ := vocab.New(10, tokens)
	f, err := cases.Decode(cases.File{ModelID: "m", StopIDs: []int{6}}.Single(v, cases.Case{Variant: "a", IDs: []int{0, 1, 4, 6}}).Encode())
	if err != nil {
		t.Fatal(err)
	}
	if got := f.Vocab.Decode([]int{2, 3, 4, 5}); got != "}}\xf0\x9f" || f.Cases[0].Completion != "}\n}}\n\xf0\x9f" {
		t.Errorf("got the tokens %q and the completion %q", got, f.Cases[0].Completion)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(minimal))
	f.Add([]byte(shared))
	files, _ := cases.Shipped()
	f.Add(files[0].Single(files[0].Vocab, files[0].Cases[2]).Encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := cases.Decode(data)
		if err != nil {
			return
		}
		again, err := cases.Decode(file.Encode())
		if err != nil || !bytes.Equal(again.Encode(), file.Encode()) {
			t.Fatalf("what was read is not read back as written: %v\n%s", err, file.Encode())
		}
	})
}

func ExampleShipped() {
	files, _ := cases.Shipped()
	for _, file := range files {
		if c, ok := file.Case("MiMo-V2.6-Flash-RL/named"); ok {
			fmt.Println(c.Completion)
		}
	}
	// Output: <think>The tide table first, and then the hold.</think><tool_call><function=tide><parameter=port>Cork</parameter></function></tool_call>
}
