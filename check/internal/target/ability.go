package target

import (
	"strings"
)

// Ability is a set of things that a front end lets a check see or do.
type Ability uint

// The abilities.
const (
	SeesPrompt     Ability = 1 << iota // it shows the prompt's token IDs
	CountsPrompt                       // it shows only how many they are
	TriesGrammar                       // its grammar can be asked whether it lets some tokens out
	SeesGrammar                        // it shows the grammar too, so that there are masks
	RunsXGrammar                       // its engine is XGrammar, so those masks are the server's own
	Parses                             // it parses token IDs of our choice, whole
	Streams                            // it parses them as a stream
	SetsChunks                         // a stream's chunk borders are ours to choose
	SetsPrompt                         // its parser takes prompt IDs that no request of ours rendered
	Generates                          // it answers on the routes that clients call
	Plays                              // those routes deliver token IDs of our choice, by a puppet or by our engine
	SeesPromptText                     // a route of its own shows the prompt, if only as text
)

// Sets of abilities of which a check often needs any one.
const (
	AnyGrammar = TriesGrammar | SeesGrammar | RunsXGrammar
	AnyParser  = Parses | Streams
	AnyRoute   = Generates | Plays
)

// abilityWords names an ability in a listing, and says in a skip that it is missing.
type abilityWords struct {
	ability       Ability
	name, missing string
}

var words = []abilityWords{
	{SeesPrompt, "prompt", "does not show its prompt"},
	{CountsPrompt, "prompt_tokens", "does not count its prompt's tokens"},
	{TriesGrammar, "grammar", "does not show its grammar"},
	{SeesGrammar, "the grammar's text", "does not show its grammar"},
	{RunsXGrammar, "a grammar for XGrammar", "shows no grammar for XGrammar"},
	{Parses, "parser", "does not derender"},
	{Streams, "stream", "does not stream"},
	{SetsChunks, "chunk borders", "chooses its own chunk borders"},
	{SetsPrompt, "prompt IDs for the parser", "takes no prompt IDs for its parser"},
	{Generates, "generation", "does not generate: it is no server"},
	{Plays, "puppet or engine", "does not let us choose what its routes deliver"},
	{SeesPromptText, "the prompt's text", "does not show its prompt"},
}

// String lists the abilities as alternatives, such as "parser or stream".
func (a Ability) String() string {
	var names []string
	for _, w := range words {
		if a&w.ability != 0 {
			names = append(names, w.name)
		}
	}
	return strings.Join(names, " or ")
}
