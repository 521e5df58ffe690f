package schema_test

import (
	"slices"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check"
	"github.com/tokenzero/tokenzero/check/internal/rig"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/testmodel"
	"github.com/tokenzero/tokenzero/internal/format/schema"
)

func TestValidArgumentsThatXGrammarAloneRefusesAreALimit(t *testing.T) {
	// XGrammar's style for this format cannot write a call without arguments as the template does.
	results := rig.FrontEnd{Model: rig.TinyAs(t, "qwen3_5"), Cases: "keyword/no-parameters", Rendered: func(request chat.Request, r *frontend.Rendered) error {
		if tool, ok := request.Tool("tide"); ok {
			call := grammar.Tag("<tool_call>\n<function=tide>\n", grammar.Schema(tool.Parameters, "qwen_xml"), "\n</function>\n</tool_call>")
			r.Grammar = &grammar.Grammar{Format: call, Coverage: grammar.FromTokenZero}
		}
		return nil
	}}.Run(t, "schema")
	rig.WantSound(t, results)
	rig.WantFinding(t, results, finding.Warning, "valid-refused (engine)")
}

// swapSchemas returns a rewrite that changes every schema on its way to XGrammar.
func swapSchemas(change func(chat.Value) chat.Value) func(grammar.Format) grammar.Format {
	return rig.SwapNodes("json_schema", func(node grammar.Format) grammar.Format {
		return node.With("json_schema", change(node.Get("json_schema")))
	})
}

func TestLengthLimitForbidsEscapesAndAdmitsTabs(t *testing.T) {
	// The linked XGrammar has this fault, so it is a limit that any front end has.
	m := rig.Tiny(t)
	results := rig.FrontEnd{Model: m, Cases: "keyword/maxLength"}.Run(t, "schema")
	rig.WantSound(t, results)
	rig.WantText(t, rig.WantFinding(t, results, finding.Warning, "valid-refused (escape, engine)").Message, `maxLength on a string forbids the escape \n`)
	rig.WantFinding(t, results, finding.Warning, "not-json (control-character, engine)")

	sound := rig.FrontEnd{Model: m, Cases: "keyword/maxLength", Node: rig.PortAs(grammar.Regex(`([^"\\\x00-\x1f]|\\["\\nt]){0,40}`))}
	results = sound.Run(t, "schema")
	rig.WantNoFinding(t, results, "valid-refused (escape, engine)")
	rig.WantNoFinding(t, results, "not-json (control-character, engine)")
}

func TestFrontEndAddsALengthLimit(t *testing.T) {
	f := rig.FrontEnd{Model: rig.Tiny(t), Cases: "keyword/string", Node: rig.SwapArguments("string", grammar.Schema(chat.MustParse(corpus.ObjectOf(`{"type":"string","maxLength":999}`)), "json"))}
	f.Catches(t, "valid-refused (escape)", "schema")
	f.Catches(t, "not-json (control-character)", "schema")
}

func TestKeysMustFollowTheSchemasOrder(t *testing.T) {
	f := rig.FrontEnd{Model: rig.Tiny(t), Cases: "keyword/optional$"}
	rig.WantFinding(t, f.Run(t, "schema"), finding.Warning, "key-order-fixed")
	f.Node = rig.SwapNodes("json_schema", func(node grammar.Format) grammar.Format { return node.With("any_order", chat.Bool(true)) })
	rig.WantNoFinding(t, f.Run(t, "schema"), "key-order-fixed")
}

func TestMapSortsTheSchemasKeys(t *testing.T) {
	m := rig.Tiny(t)
	tool := chat.Tool{Name: "f", Parameters: chat.MustParse(`{"type":"object","properties":{"last":{"type":"integer"},"first":{"type":"integer"}}}`)}
	sorted := rig.FrontEnd{Model: m, Node: swapSchemas(func(s chat.Value) chat.Value {
		if s.Equal(tool.Parameters) {
			return chat.MustParse(`{"type":"object","properties":{"first":{"type":"integer"},"last":{"type":"integer"}}}`)
		}
		return s
	})}
	options := check.Options{Model: m, FrontEnd: rig.FrontEnd{Model: m}, Only: []string{"schema"}, Keep: rig.Matching("tool/"), Tools: []chat.Tool{tool}}
	rig.WantSound(t, rig.Run(t, options))
	options.FrontEnd = sorted
	rig.WantText(t, rig.WantFinding(t, rig.Run(t, options), finding.Error, "valid-refused").Message, "in the schema's order")
}

func TestToolWithoutParametersLoopsOnWhitespace(t *testing.T) {
	const end = "\n</function>\n</tool_call>"
	f := rig.FrontEnd{Model: rig.TinyAs(t, "qwen3_5"), Cases: "whitespace/no-arguments"}
	rig.WantNoFinding(t, f.Run(t, "schema"), "endless-whitespace (engine)")
	f.Node = rig.SwapNodes("tag", func(node grammar.Format) grammar.Format {
		if node.Get("end").Text() != end[1:] {
			return node
		}
		return grammar.Tag(node.Get("begin").Text(), grammar.Schema(chat.MustParse(`{"type":"object","properties":{}}`), "qwen_xml"), end)
	})
	results := f.Run(t, "schema")
	rig.WantNoFinding(t, results, "endless-whitespace (server)") // a newline leads out
	rig.WantText(t, rig.WantFinding(t, results, finding.Warning, "endless-whitespace (engine)").Message, `<function=tide>\n" the grammar takes "\t" 2000 times`)

	f.Node = rig.SwapNodes("tag", func(node grammar.Format) grammar.Format {
		if node.Get("end").Text() != end[1:] {
			return node
		}
		const noSuchToken = 639
		return grammar.Tag(node.Get("begin").Text(), grammar.Sequence(grammar.EBNF(`root ::= [\t]*`), grammar.Token(noSuchToken)), end)
	})
	f.Catches(t, "endless-whitespace", "schema")
}

func TestWhitespaceWithoutABound(t *testing.T) {
	f := rig.FrontEnd{Model: rig.Tiny(t), Cases: "whitespace/"}
	rig.WantFinding(t, f.Run(t, "schema"), finding.Warning, "endless-whitespace (engine)")
	f.Node = rig.SwapNodes("json_schema", func(node grammar.Format) grammar.Format { return node.With("max_whitespace_cnt", chat.Int(20)) })
	rig.WantNoFinding(t, f.Run(t, "schema"), "endless-whitespace (engine)")
}

func TestSchemaNamesTheKeywordAndThePath(t *testing.T) {
	for keyword, c := range map[string]struct{ name, path string }{
		"maximum": {"ref", "/port/x"}, "enum": {"enum", "/port"}, "maxItems": {"item-count", "/port"}, "required": {"required", "the top level"},
	} {
		t.Run(keyword, func(t *testing.T) {
			f := rig.FrontEnd{Model: rig.Tiny(t), Cases: "keyword/" + c.name + "$", Node: swapSchemas(func(s chat.Value) chat.Value {
				if keyword == "required" {
					return s.Without(keyword)
				}
				return schema.WithoutKeyword(s, keyword)
			})}
			rig.WantText(t, f.Catches(t, "keyword-dropped", "schema").Message, keyword+" at "+c.path)
		})
	}
	limit := rig.WantFinding(t, rig.FrontEnd{Model: rig.Tiny(t), Cases: "uniqueItems"}.Run(t, "schema"), finding.Warning, "keyword-dropped (engine)")
	rig.WantText(t, limit.Message, "uniqueItems at /port")
}

func TestUntypedValuesAreAnError(t *testing.T) {
	untyped := rig.SwapArguments("integer", grammar.Sequence(grammar.Tag(`<parameter name="port">`, grammar.Text(), "</parameter>"), grammar.Const("\n")))
	rig.FrontEnd{Model: rig.TinyAs(t, "minimax_m2"), Cases: "keyword/integer$", Node: untyped}.Catches(t, "untyped-values", "schema")
}

func TestUntypedValuesAreAListedLimitOfHy3(t *testing.T) {
	results := rig.FrontEnd{Model: testmodel.Real(t, "tencent/Hy3"), Cases: "keyword/integer$"}.Run(t, "schema")
	rig.WantText(t, rig.WantFinding(t, results, finding.Warning, "untyped-values (format)").Message, "type at /port")
}

func TestSchemaThatXGrammarCannotCompileIsALimit(t *testing.T) {
	m := rig.Tiny(t)
	tool := chat.Tool{Name: "f", Parameters: chat.MustParse(`{"type":"object","properties":{"never":false}}`)}
	results := rig.Run(t, check.Options{Model: m, FrontEnd: rig.FrontEnd{Model: m}, Only: []string{"schema"}, Keep: rig.Matching("tool/"), Tools: []chat.Tool{tool}})
	rig.WantFinding(t, results, finding.Warning, "schema-unsupported")
}

var probingChecks = []string{"sample", "stop", "schema", "gate"}

func TestProbingPassesAModelOfUnknownFamily(t *testing.T) {
	rig.WantSound(t, rig.Run(t, check.Options{Model: rig.Stranger(t), FrontEnd: rig.FrontEnd{Model: rig.Tiny(t)}, Only: probingChecks}))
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
			m := testmodel.Real(t, f.Models[0])
			rig.WantSound(t, rig.Run(t, check.Options{
				Model: m, FrontEnd: frontend.Builtin{Model: m}, Only: []string{"sample", "schema"}, Keep: rig.Matching("/tool[-/]"), Tools: tools,
			}))
		})
	}
}
