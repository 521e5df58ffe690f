package corpus

import "strings"

// awkward is a text that goes into every spot of the places that it fits.
type awkward struct {
	core                Place // where agents meet it every day
	name, trigger, text string
	fits                Place
}

const (
	anyString = InArgument | InValue
	anyText   = anyString | InText | InPrompt
)

// LongText adds several tokens to a prompt in any tokenizer, for a server that shows only their number.
var LongText = awkward{0, "long-text", "long-text", plainText + ". Mind the spring tide and the harbour bar.", InPrompt}

// In reports whether the example holds this text.
func (a awkward) In(e *Example) bool { return e.Text == a.text }

// awkwardTexts are a strain in any format. Within a trigger, the plainest comes first.
var awkwardTexts = []awkward{
	{InArgument, "empty", "empty-string", "", anyText},
	{InArgument, "outer-spaces", "outer-whitespace", "  Cork ", InArgument},
	{InArgument, "indented-line", "outer-whitespace", "\t- Cork\n", InArgument},
	{0, "outer-newlines", "outer-whitespace", "\n\nCork\n\n", InArgument},
	{0, "only-space", "outer-whitespace", " ", InArgument},
	{0, "outer-whitespace", "outer-whitespace", "  Cobh\t\n", InValue | InText | InPrompt},
	{0, "unicode-spaces", "outer-whitespace", "\u00a0Cobh\u2028", InValue | InPrompt},
	{InArgument, "lines", "lines", "Cobh\n\n\n    Ayr\r\nOban", anyText},

	// The files that coding agents write.
	{InArgument, "indented-code", "outer-whitespace", "    if depth < 9:\n        return None", InArgument},
	{InArgument, "makefile", "outer-whitespace", "sail:\n\thoist --all\n", InArgument},
	{InArgument, "blank-first-line", "outer-whitespace", "\n# Log\nFair wind.\n", InArgument},
	{InArgument, "crlf-file", "lines", "port,depth\r\nCobh,9\r\nAyr,4", InArgument},
	{InArgument, "html-file", "xml-characters", "<ul class=\"ports\">\n  <li>Cobh &amp; Ayr</li>\n</ul>", InArgument},
	{InArgument, "json-file", "string-like-json", "{\n  \"port\": \"Cobh\",\n  \"open\": true\n}", InArgument},

	{InArgument | InText, "non-ascii", "non-ascii", "Côte 항구 🦭🦭🦭", anyText | InKey},
	// The last bytes of these letters are a space and a line break in Latin-1.
	{0, "latin-letters", "latin-letters", "Voilà à Åland, déjà", InArgument | InText},
	{0, "replacement-character", "replacement-character", "Co\uFFFDrk", InArgument},
	{0, "control-characters", "control-characters", "Cobh \x1b[0m\x00 Ayr", InValue | InText | InPrompt},
	{InArgument, "ampersand", "xml-characters", "Trinidad & Tobago, draft < 9m > 2", InArgument},
	{InArgument, "entities", "xml-characters", "&amp; &lt;b&gt; &quot; <b>bold</b>", InArgument},
	{InArgument, "quotes", "quotes", `it's "Cork"`, InArgument},
	{0, "quoted", "quotes", `"Cork"`, InArgument},
	{InArgument, "backslashes", "backslashes", `C:\new\u0041\`, InArgument},
	{InArgument, "brackets", "brackets", `}]}, a:{[`, InArgument},
	{0, "punctuation", "punctuation", `it's "Cobh" & <b>, {{ x }}]: C:\new\`, InValue | InText | InPrompt},

	{InArgument, "like-number", "string-like-json", "7041", anyText | InKey},
	{InArgument, "like-boolean", "string-like-json", "true", InArgument},
	{InArgument, "like-null", "string-like-json", "null", anyString},
	{0, "like-object", "string-like-json", `{"depth": [7041, "Cobh"]}`, anyText},
	{0, "like-python", "string-like-python", "None", InValue},

	{0, "space", "spaced-key", "home port", InKey},
	{0, "signs", "punctuation", "$filter/@id", InKey},
	{0, "brackets", "punctuation", "page[size]", InKey},

	{InName, "server-prefix", "awkward-name", "mcp__tides__get-table", InName},
	{0, "dot", "dot", "tides.look_up", InName},
	{0, "colon", "colon", "harbour:tides-v2.look", InName},
	{0, "leading-digit", "awkward-name", "7tides", InName},
	{0, "64-characters", "awkward-name", strings.Repeat("tide_", 12) + "last", InName},
	{0, "markup-word", "markup-word", "functions_tool_call", InName},

	LongText,
}

// splitCharacters is written one byte to a token, as a model may write any character.
var splitCharacters = awkward{0, "split-characters", "split-characters", "Côte à 항구 🦭", anyString | InText | InKey}
