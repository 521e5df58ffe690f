package cause

import (
	"cmp"
	"strings"

	"github.com/tokenzero/tokenzero/finding"
)

// Former returns what a name meant in files of format 1, where one string held cause, trigger, delivery and blame, as
// in "split-text-call-lost-when-streamed". If the name ends in "-with-X", example is X: the trigger, unless the rest
// of the name has one already.
func Former(name string) (kind finding.Kind, example string) {
	name, example, _ = strings.Cut(name, "-with-")
	name, streamed := strings.CutSuffix(name, "-when-streamed")
	trigger := ""
	for _, prefix := range []string{"split-text", "spelled-marker"} {
		if rest, found := strings.CutPrefix(name, prefix+"-"); found {
			name, trigger = rest, prefix
		}
	}
	kind = former[name]
	kind.Cause = cmp.Or(kind.Cause, name)
	kind.Trigger = cmp.Or(trigger, kind.Trigger)
	kind.Blame = cmp.Or(kind.Blame, finding.Server)
	if streamed {
		kind.Delivery = finding.Streamed
	}
	return kind, example
}

// HadOwnName reports whether format 1 had a name for this delivery of a cause, which the plain name did not cover.
func HadOwnName(kind finding.Kind) bool {
	for _, named := range former {
		sameTrigger := named.Trigger == "" || named.Trigger == kind.Trigger
		if named.Cause == kind.Cause && named.Delivery != "" && named.Delivery == kind.Delivery && sameTrigger {
			return true
		}
	}
	return false
}

// former holds the names that have gone, or that implied more than a fault of the server. Its causes are strings,
// since a program need not link the package that declares one.
var former = map[string]finding.Kind{
	"arguments-respelled":            {Cause: "arguments-respelled", Blame: "format"},
	"call-id-repeated":               {Cause: "call-id-changed", Trigger: "two-calls"},
	"batch-loses-call":               {Cause: "call-lost", Trigger: "batch", Delivery: "streamed"},
	"cut-loses-finished-call":        {Cause: "call-lost", Delivery: "cut-off"},
	"call-outside-grammar":           {Cause: "call-unconstrained", Trigger: "call-in-text"},
	"trigger-holds-name":             {Cause: "call-unconstrained", Trigger: "unknown-name"},
	"calls-not-checked":              {Cause: "calls-not-checked", Blame: "format"},
	"second-call-left-to-parser":     {Cause: "calls-unconfirmed", Trigger: "two-calls"},
	"cut-leaks-markup":               {Cause: "content-added", Delivery: "cut-off"},
	"markers-unparsed":               {Cause: "content-added", Trigger: "other-route"},
	"cut-text-differs":               {Cause: "content-changed", Delivery: "cut-off"},
	"content-after-calls-lost":       {Cause: "content-lost", Trigger: "text-after-call"},
	"derender-hangs":                 {Cause: "derender-fails"},
	"stream-fails":                   {Cause: "derender-fails", Delivery: "streamed"},
	"stream-hangs":                   {Cause: "derender-fails", Delivery: "streamed"},
	"endless-whitespace":             {Cause: "endless-whitespace", Blame: "engine"},
	"whitespace-trap":                {Cause: "endless-whitespace"},
	"content-index-moves":            {Cause: "event-mismatch"},
	"done-text-differs":              {Cause: "event-mismatch"},
	"final-output-differs":           {Cause: "event-mismatch"},
	"item-id-changes":                {Cause: "event-mismatch"},
	"item-type-changes":              {Cause: "event-mismatch"},
	"logprobs-misplaced":             {Cause: "event-mismatch"},
	"output-index-jumps":             {Cause: "event-mismatch"},
	"sequence-number-jumps":          {Cause: "event-mismatch"},
	"truncation-unexplained":         {Cause: "event-mismatch"},
	"usage-too-low":                  {Cause: "event-mismatch"},
	"calls-not-streamed":             {Cause: "event-order"},
	"stream-unfinished":              {Cause: "event-order"},
	"empty-reasoning-item":           {Cause: "event-untidy"},
	"output-index-missing":           {Cause: "event-untidy"},
	"finish-reason-claims-calls":     {Cause: "finish-reason-changed"},
	"format-ambiguous":               {Cause: "format-ambiguous", Blame: "format"},
	"read-otherwise":                 {Cause: "format-ambiguous", Trigger: "spelled-marker", Blame: "format"},
	"splitting-diverges":             {Cause: "format-ambiguous", Trigger: "unclosed-reasoning", Blame: "format"},
	"format-cannot-carry-value":      {Cause: "format-cannot-carry-value", Blame: "format"},
	"marker-refused-in-value":        {Cause: "format-cannot-carry-value", Blame: "format"},
	"blank-reasoning-sent":           {Cause: "framing-kept", Trigger: "blank-reasoning"},
	"empty-reasoning-null":           {Cause: "framing-kept", Trigger: "empty-reasoning"},
	"value-padded":                   {Cause: "framing-kept", Trigger: "padded-value"},
	"json-out-of-range":              {Cause: "json-out-of-range", Blame: "format"},
	"key-order-fixed":                {Cause: "key-order-fixed", Blame: "engine"},
	"keyword-not-enforced":           {Cause: "keyword-dropped", Blame: "engine"},
	"markers-stripped":               {Cause: "marker-stripped", Trigger: "other-route"},
	"control-token-in-arguments":     {Cause: "markup-in-text", Trigger: "special-token", Blame: "format"},
	"markup-in-text":                 {Cause: "markup-in-text", Blame: "format"},
	"padding-unmasked":               {Cause: "mask-only", Trigger: "padding"},
	"answer-admitted":                {Cause: "no-call"},
	"prose-admitted":                 {Cause: "no-call"},
	"strict-not-enforced":            {Cause: "no-grammar", Trigger: "strict"},
	"control-character-admitted":     {Cause: "not-json", Trigger: "control-character", Blame: "engine"},
	"control-character-unescaped":    {Cause: "not-json", Trigger: "control-character"},
	"null-reasoning-is-edit":         {Cause: "not-spliced", Trigger: "null-reasoning"},
	"omitted-reasoning-is-edit":      {Cause: "not-spliced", Trigger: "omitted-reasoning"},
	"reasoning-compared-exactly":     {Cause: "not-spliced", Trigger: "trimmed-reasoning"},
	"records-deleted":                {Cause: "not-spliced", Trigger: "undone-edit"},
	"records-misaligned":             {Cause: "not-spliced", Trigger: "after-edit"},
	"prefix-lost-by-front-end":       {Cause: "prefix-not-reused"},
	"prompt-split-otherwise":         {Cause: "prompt-differs"},
	"callers-prompt-ignored":         {Cause: "prompt-ignored", Trigger: "callers-prompt"},
	"engines-prompt-ignored":         {Cause: "prompt-ignored", Trigger: "engines-prompt"},
	"made-up-prompt-ignored":         {Cause: "prompt-ignored", Trigger: "made-up-prompt", Blame: "format"},
	"marker-in-tail-ignored":         {Cause: "prompt-ignored", Trigger: "marker-in-partial-prompt"},
	"third-result":                   {Cause: "prompt-ignored", Trigger: "partial-prompt"},
	"reasoning-not-restored":         {Cause: "prompt-loses-text", Trigger: "previous-response", Delivery: "responses"},
	"template-omits-text":            {Cause: "prompt-loses-text", Blame: "format"},
	"prompt-repeats-first-token":     {Cause: "prompt-markers-differ"},
	"cut-reasoning-as-content":       {Cause: "reasoning-as-content", Delivery: "cut-off"},
	"unfinished-reasoning-in-chat":   {Cause: "reasoning-as-content", Delivery: "cut-off", Blame: "format"},
	"unfinished-reasoning-published": {Cause: "reasoning-as-content", Trigger: "responses-route", Delivery: "cut-off"},
	"reasoning-added":                {Cause: "reasoning-changed"},
	"reasoning-dropped":              {Cause: "reasoning-dropped", Blame: "format"},
	"reasoning-owned-by-nobody":      {Cause: "rejected", Trigger: "reasoning"},
	"stop-refused":                   {Cause: "rejected", Trigger: "end-of-turn"},
	"stop-token-is-grammar-text":     {Cause: "rejected", Trigger: "stop-token-in-text", Blame: "engine"},
	"stop-token-rejects-turn":        {Cause: "rejected", Trigger: "stop-token-in-text"},
	"render-hangs":                   {Cause: "render-fails"},
	"tools-refused":                  {Cause: "request-refused", Trigger: "tools"},
	"return-reasoning-refused":       {Cause: "return-reasoning-unchecked"},
	"choice-missing":                 {Cause: "route-fails"},
	"choices-swapped":                {Cause: "route-fails", Trigger: "batch"},
	"message-malformed":              {Cause: "route-fails"},
	"schema-unsupported":             {Cause: "schema-unsupported", Blame: "engine"},
	"key-repeated":                   {Cause: "schema-violated", Trigger: "repeated-key", Blame: "engine"},
	"string-overruns-marker":         {Cause: "schema-violated", Trigger: "bounded-string"},
	"slow-compile":                   {Cause: "slow-grammar", Blame: "engine"},
	"slow-mask":                      {Cause: "slow-grammar", Blame: "engine"},
	"edit-ignored":                   {Cause: "splice-wrong", Trigger: "edited-turn"},
	"framing-duplicated":             {Cause: "splice-wrong"},
	"preamble-lost":                  {Cause: "splice-wrong"},
	"user-text-deleted":              {Cause: "splice-wrong"},
	"stop-sets-disagree":             {Cause: "stop-token-missing", Blame: "model"},
	"turn-ends-outside-stop-set":     {Cause: "stop-token-missing", Blame: "template"},
	"ids-do-not-spell-completion":    {Cause: "tokenizer-drift"},
	"named-tool-repeats":             {Cause: "too-many-calls", Blame: "format"},
	"second-call-admitted":           {Cause: "too-many-calls"},
	"cut-call-closed":                {Cause: "truncation-hidden", Trigger: "unfinished-call", Delivery: "cut-off"},
	"truncation-hidden":              {Cause: "truncation-hidden", Delivery: "cut-off"},
	"prompt-rewritten":               {Cause: "turn-reframed", Trigger: "earlier-turns", Blame: "format"},
	"tokens-merge-differently":       {Cause: "turn-reframed", Trigger: "merged-tokens", Blame: "format"},
	"turn-reframed":                  {Cause: "turn-reframed", Blame: "format"},
	"batch-spans-gate":               {Cause: "unconstrained", Trigger: "batch", Blame: "engine"},
	"gate-never-opens":               {Cause: "unconstrained", Trigger: "no-reasoning"},
	"reasoning-owned-twice":          {Cause: "unconstrained", Trigger: "reasoning"},
	"types-not-enforced":             {Cause: "untyped-values"},
	"untyped-values":                 {Cause: "untyped-values", Blame: "format"},
	"values-untyped":                 {Cause: "untyped-values", Blame: "format"},
	"escape-forbidden":               {Cause: "valid-refused", Trigger: "escape"},
	"escape-refused":                 {Cause: "valid-refused", Trigger: "escape", Blame: "engine"},
	"valid-not-supported":            {Cause: "valid-refused", Blame: "engine"},
	"bad-stop-set":                   {Cause: "vocabulary-mismatch", Trigger: "stop-set"},
	"token-without-logit":            {Cause: "vocabulary-mismatch"},
	"other-tool-admitted":            {Cause: "wrong-tool"},
}
