package check

import (
	"slices"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/corpus"
	"github.com/tokenzero/tokenzero/check/internal/keywords"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/grammar"
)

// swapSchemas returns a rewrite that changes every schema on its way to XGrammar.
func swapSchemas(change func(chat.Value) chat.Value) func(grammar.Format) grammar.Format {
	return swapNodes("json_schema", func(node grammar.Format) grammar.Format {
		return node.With("json_schema", change(node.Get("json_schema")))
	})
}

func TestLengthLimitForbidsEscapesAndAdmitsTabs(t *testing.T) {
	// The linked XGrammar has this fault, so it is a limit that any front end has.
	m := tiny(t)
	results := faulty{model: m, cases: "keyword/maxLength"}.run(t, "schema")
	wantSound(t, results)
	wantInMessage(t, wantFinding(t, results, finding.Warning, "valid-refused (escape, engine)"), `maxLength on a string forbids the escape \n`)
	wantFinding(t, results, finding.Warning, "not-json (control-character, engine)")

	sound := faulty{model: m, cases: "keyword/maxLength", node: portAs(grammar.Regex(`([^"\\\x00-\x1f]|\\["\\nt]){0,40}`))}
	results = sound.run(t, "schema")
	wantNoFinding(t, results, "valid-refused (escape, engine)")
	wantNoFinding(t, results, "not-json (control-character, engine)")
}

func TestFrontEndAddsALengthLimit(t *testing.T) {
	f := faulty{model: tiny(t), cases: "keyword/string", node: swapArguments("string", grammar.Schema(chat.MustParse(corpus.ObjectOf(`{"type":"string","maxLength":999}`)), "json"))}
	f.catches(t, "valid-refused (escape)", "schema")
	f.catches(t, "not-json (control-character)", "schema")
}

func TestKeysMustFollowTheSchemasOrder(t *testing.T) {
	f := faulty{model: tiny(t), cases: "keyword/optional$"}
	wantFinding(t, f.run(t, "schema"), finding.Warning, "key-order-fixed")
	f.node = swapNodes("json_schema", func(node grammar.Format) grammar.Format { return node.With("any_order", chat.Bool(true)) })
	wantNoFinding(t, f.run(t, "schema"), "key-order-fixed")
}

func TestMapSortsTheSchemasKeys(t *testing.T) {
	m := tiny(t)
	tool := chat.Tool{Name: "f", Parameters: chat.MustParse(`{"type":"object","properties":{"last":{"type":"integer"},"first":{"type":"integer"}}}`)}
	sorted := faulty{model: m, node: swapSchemas(func(s chat.Value) chat.Value {
		if s.Equal(tool.Parameters) {
			return chat.MustParse(`{"type":"object","properties":{"first":{"type":"integer"},"last":{"type":"integer"}}}`)
		}
		return s
	})}
	options := Options{Model: m, FrontEnd: faulty{model: m}, Only: []string{"schema"}, Keep: matching("tool/"), Tools: []chat.Tool{tool}}
	wantSound(t, runChecks(t, options))
	options.FrontEnd = sorted
	wantInMessage(t, wantFinding(t, runChecks(t, options), finding.Error, "valid-refused"), "in the schema's order")
}

func TestToolWithoutParametersLoopsOnWhitespace(t *testing.T) {
	const end = "\n</function>\n</tool_call>"
	f := faulty{model: tinyAs(t, "qwen3_5"), cases: "whitespace/no-arguments"}
	wantNoFinding(t, f.run(t, "schema"), "endless-whitespace (engine)")
	f.node = swapNodes("tag", func(node grammar.Format) grammar.Format {
		if node.Get("end").Text() != end[1:] {
			return node
		}
		return grammar.Tag(node.Get("begin").Text(), grammar.Schema(chat.MustParse(`{"type":"object","properties":{}}`), "qwen_xml"), end)
	})
	results := f.run(t, "schema")
	wantNoFinding(t, results, "endless-whitespace") // a newline leads out
	wantInMessage(t, wantFinding(t, results, finding.Warning, "endless-whitespace (engine)"), `<function=tide>\n" the grammar takes "\t" 2000 times`)

	f.node = swapNodes("tag", func(node grammar.Format) grammar.Format {
		if node.Get("end").Text() != end[1:] {
			return node
		}
		const noSuchToken = 639
		return grammar.Tag(node.Get("begin").Text(), grammar.Sequence(grammar.EBNF(`root ::= [\t]*`), grammar.Token(noSuchToken)), end)
	})
	f.catches(t, "endless-whitespace", "schema")
}

func TestWhitespaceWithoutABound(t *testing.T) {
	f := faulty{model: tiny(t), cases: "whitespace/"}
	wantFinding(t, f.run(t, "schema"), finding.Warning, "endless-whitespace (engine)")
	f.node = swapNodes("json_schema", func(node grammar.Format) grammar.Format { return node.With("max_whitespace_cnt", chat.Int(20)) })
	wantNoFinding(t, f.run(t, "schema"), "endless-whitespace (engine)")
}

func TestSchemaNamesTheKeywordAndThePath(t *testing.T) {
	for keyword, c := range map[string]struct{ name, path string }{
		"maximum": {"ref", "/port/x"}, "enum": {"enum", "/port"}, "maxItems": {"item-count", "/port"}, "required": {"required", "the top level"},
	} {
		t.Run(keyword, func(t *testing.T) {
			f := faulty{model: tiny(t), cases: "keyword/" + c.name + "$", node: swapSchemas(func(s chat.Value) chat.Value {
				if keyword == "required" {
					return s.Without(keyword)
				}
				return keywords.WithoutKeyword(s, keyword)
			})}
			wantInMessage(t, f.catches(t, "keyword-dropped", "schema"), keyword+" at "+c.path)
		})
	}
	limit := wantFinding(t, faulty{model: tiny(t), cases: "uniqueItems"}.run(t, "schema"), finding.Warning, "keyword-dropped (engine)")
	wantInMessage(t, limit, "uniqueItems at /port")
}

func TestUntypedValuesAreAnError(t *testing.T) {
	untyped := swapArguments("integer", grammar.Sequence(grammar.Tag(`<parameter name="port">`, grammar.Text(), "</parameter>"), grammar.Const("\n")))
	faulty{model: tinyAs(t, "minimax_m2"), cases: "keyword/integer$", node: untyped}.catches(t, "untyped-values", "schema")
}

func TestUntypedValuesAreAListedLimitOfHy3(t *testing.T) {
	results := faulty{model: realModel(t, "tencent/Hy3"), cases: "keyword/integer$"}.run(t, "schema")
	wantInMessage(t, wantFinding(t, results, finding.Warning, "untyped-values (format)"), "type at /port")
}

func TestSchemaThatXGrammarCannotCompileIsALimit(t *testing.T) {
	m := tiny(t)
	tool := chat.Tool{Name: "f", Parameters: chat.MustParse(`{"type":"object","properties":{"never":false}}`)}
	results := runChecks(t, Options{Model: m, FrontEnd: faulty{model: m}, Only: []string{"schema"}, Keep: matching("tool/"), Tools: []chat.Tool{tool}})
	wantFinding(t, results, finding.Warning, "schema-unsupported")
}

var probingChecks = []string{"sample", "stop", "schema", "gate"}

func TestProbingPassesAModelOfUnknownFamily(t *testing.T) {
	wantSound(t, runChecks(t, Options{Model: stranger(t), FrontEnd: faulty{model: tiny(t)}, Only: probingChecks}))
}

// Each of these schemas once made a builder refuse valid arguments, or admit ones that no parser reads.
func TestBuildersFollowAwkwardSchemas(t *testing.T) {
	var tools []chat.Tool
	for _, m := range chat.MustParse(`{
		"choice_of_keys": {"type":"object","properties":{"a":{"type":"integer"},"b":{"type":"string"}},"oneOf":[{"required":["a"]},{"required":["b"]}]},
		"all_of": {"allOf":[` + corpus.Point + `,` + corpus.ObjectOf(`{"type":"string"}`) + `]},
		"open": {"type":"object","properties":{"a":{"type":"integer"}},"additionalProperties":true},
		"key_pattern": {"type":"object","properties":{"a":{"type":"integer"}},"patternProperties":{"^x[a-z]+$":{"type":"integer"}}},
		"listed_or_matched": ` + corpus.ObjectOf(`{"type":"string","anyOf":[{"const":"a"},{"pattern":"^b+$"}]}`) + `,
		"text_or_integer": ` + corpus.ObjectOf(`{"type":["string","integer"]}`) + `,
		"nullable": ` + corpus.ObjectOf(`{"type":"string","nullable":true}`) + `
	}`).Members() {
		tools = append(tools, chat.Tool{Name: m.Key, Parameters: m.Value})
	}
	for _, f := range family.All() {
		if !slices.Contains([]string{"gemma4", "hy_v3", "k2_horizon", "kimi_k3"}, f.Name) {
			continue
		}
		t.Run(f.Name, func(t *testing.T) {
			m := realModel(t, f.Models[0])
			wantSound(t, runChecks(t, Options{
				Model: m, FrontEnd: frontend.Builtin{Model: m}, Only: []string{"sample", "schema"}, Keep: matching("/tool[-/]"), Tools: tools,
			}))
		})
	}
}
