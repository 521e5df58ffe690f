package check

import (
	"slices"

	"github.com/tokenzero/tokenzero/check/internal/prompt"
	"github.com/tokenzero/tokenzero/check/internal/reasoning"
	"github.com/tokenzero/tokenzero/check/internal/roundtrip"
	"github.com/tokenzero/tokenzero/check/internal/routes"
	"github.com/tokenzero/tokenzero/check/internal/sample"
	"github.com/tokenzero/tokenzero/check/internal/stop"
	"github.com/tokenzero/tokenzero/check/internal/target"
	"github.com/tokenzero/tokenzero/check/internal/toolschema"
	"github.com/tokenzero/tokenzero/internal/verdict/layer"
)

const (
	anyParser  = target.Parses | target.Streams
	anyGrammar = target.SeesGrammar | target.Masks
	anyRoute   = target.Generates | target.Plays
	// anyPart is what a server without render and derender routes lacks.
	anyPart = target.SeesGrammar | anyParser
)

// table declares every check, in the order in which they run.
var table = []Check{
	{
		Name: "engaged", layer: layer.Grammar, plan: roundtrip.PlanEngaged, planHidden: roundtrip.PlanHiddenEngaged, needs: []target.Ability{anyGrammar}, uses: anyParser | target.Plays,
		Doc: "The grammar really constrains calls: it refuses an unknown tool, and whatever else breaks the request.",
	},
	{
		Name: "template", layer: layer.Grammar, plan: roundtrip.PlanTemplate, planHidden: roundtrip.PlanHiddenTemplate, needs: []target.Ability{anyGrammar},
		Doc: "The grammar accepts what the chat template writes, and a request that needs a grammar gets one.",
	},
	{
		Name: "values", layer: layer.Parser, plan: roundtrip.PlanValues, needs: []target.Ability{anyParser},
		Doc: "What the chat template writes parses back to the same message, byte for byte.",
	},
	{
		Name: "sample", layer: layer.Grammar, plan: sample.Plan, needs: []target.Ability{target.SeesGrammar}, uses: anyParser,
		Doc: "Seeded random walks through the mask never get stuck, and parse to calls that fit the schema and the tool choice.",
	},
	{
		Name: "chunking", layer: layer.Stream, plan: roundtrip.PlanChunking, needs: []target.Ability{anyParser}, uses: target.SetsChunks,
		Doc: "A stream gives the whole parse, however it is cut into chunks, and wherever a length limit ends it.",
	},
	{
		Name: "tokenizations", plan: roundtrip.PlanTokenizations, needs: []target.Ability{anyPart},
		Doc: "Grammar and parser agree on the same bytes in other tokens: text split otherwise, and markers spelled out.",
	},
	{
		Name: "stop", layer: layer.Grammar, plan: stop.Plan, planHidden: stop.PlanHidden, needs: []target.Ability{anyPart},
		Doc: "Stop tokens end a turn and never a call, the mask agrees with the matcher, and special and padding tokens stay in their place.",
	},
	{
		Name: "schema", layer: layer.Grammar, onlyCalls: true, plan: toolschema.Plan, planHidden: toolschema.PlanHidden, needs: []target.Ability{anyGrammar}, uses: anyParser,
		Doc: "The grammar enforces each schema keyword, takes valid arguments, and has no endless whitespace; with more effort, no keyword is slow.",
	},
	{
		Name: "gate", layer: layer.Grammar, plan: reasoning.PlanGate, needs: []target.Ability{target.SeesGrammar | target.SetsChunks}, uses: target.Streams,
		Doc: "Either the engine or the grammar owns reasoning, and a batch of tokens may span its end.",
	},
	{
		Name: "prompt", layer: layer.Prompt, plan: prompt.Plan, planHidden: prompt.PlanHidden, needs: []target.Ability{target.SeesPrompt | target.Masks},
		Doc: "The front end's prompt IDs are those of the model's own template and tokenizer.",
	},
	{
		Name: "boundary-hand-off", layer: layer.Parser, plan: reasoning.PlanHandOff, needs: []target.Ability{anyParser}, uses: target.SetsChunks,
		Doc: "The end of reasoning and a whole call in one delta lose nothing, under each tool choice.",
	},
	{
		Name: "entry-point-parity", plan: routes.PlanParity, needs: []target.Ability{anyRoute}, uses: target.SetsChunks,
		Doc: "Whole, streamed, batch, Responses and Messages give the same message for the same tokens.",
	},
	{
		Name: "multi-turn-prefix", plan: routes.PlanPrefix, needs: []target.Ability{target.SeesPrompt | target.Generates}, uses: anyParser | target.Plays,
		Doc: "Each prompt and generation is a prefix of the next prompt, as rendered and in a session.",
	},
	{
		Name: "prompt-state", layer: layer.Parser, plan: reasoning.PlanPromptState, needs: []target.Ability{anyParser, target.SetsPrompt},
		Doc: "The parser starts where the prompt left off, whoever supplies its IDs and however few.",
	},
	{
		Name: "responses-stream", plan: routes.PlanResponses, needs: []target.Ability{anyRoute}, uses: target.SetsChunks,
		Doc: "A Responses stream keeps its order, indices, item types and logprobs, marks truncation, and restores reasoning.",
	},
}

// All returns every check, in the order in which they run.
func All() []Check { return slices.Clone(table) }
