package corpus

import (
	"fmt"
	"slices"

	"github.com/tokenzero/tokenzero/chat"
)

// Tier says which runs take an example. Each tier includes those before it.
type Tier int

// The tiers.
const (
	Core    Tier = iota // what agents do every day; every way in runs all of it
	Default             // what a default run adds
	Full                // repeats that seldom show anything new
)

var tierNames = []string{"core", "default", "full"}

func (t Tier) String() string { return tierNames[t] }

// ParseTier reads a tier's name. The empty name is the default tier.
func ParseTier(name string) (Tier, error) {
	if name == "" {
		return Default, nil
	}
	i := slices.Index(tierNames, name)
	if i < 0 {
		return 0, fmt.Errorf("there is no tier %q; the tiers are core, default and full", name)
	}
	return Tier(i), nil
}

// Choice is what the request asks of the answer. It is the first part of an example's name.
type Choice string

// The choices.
const (
	Auto       Choice = Choice(chat.Auto)
	Required   Choice = Choice(chat.Required)
	Named      Choice = Choice(chat.Named)
	None       Choice = Choice(chat.None)
	NoTools    Choice = "no-tools"
	JSONAnswer Choice = "response-format"
	Recorded   Choice = "recorded" // whatever the recorded request asks for
)

// Forces reports whether the choice obliges the model to call a tool.
func (c Choice) Forces() bool { return c == Required || c == Named }

// Aspect is the part of a plain call that an example varies.
type Aspect int

// The aspects. Those before Schema leave the tool's arguments and every text as plain as they can be.
const (
	TurnShape Aspect = iota // reasoning, content and the number of calls
	Setting                 // a field of the request, such as parallel_tool_calls
	History                 // earlier turns
	Schema                  // the types of the arguments, and how the schema gives them
	Text                    // an awkward text, in the example's Place
	Layout                  // a turn that real models write and no template does
	Neighbour               // the schema of another tool than the one that is called
	UserTool                // a call of one of the user's tools
	Recording               // a real generation
	Logged                  // one of the many in a log, which is played only in the plainest ways
)

// Turn is the set of parts that an answer has.
type Turn uint

// The parts of a turn.
const (
	Thinks Turn = 1 << iota
	Says
	Calls
	CallsAgain

	Everything = Thinks | Says | Calls | CallsAgain
)

// Has reports whether the turn has all of these parts.
func (t Turn) Has(parts Turn) bool { return t&parts == parts }

// Place is where in a request or an answer an awkward text stands. It is a set of bits.
type Place uint

// The places.
const (
	InArgument Place = 1 << iota // the only argument of the only call
	InValue                      // another string among a call's arguments
	InText                       // reasoning or content
	InKey                        // a key of the arguments
	InName                       // a tool's name
	InPrompt                     // anywhere in the request
)

// Ending is a way in which real models lay out a turn and no template does.
type Ending int

// The endings. Each is put together from the template's own tokens.
const (
	AsTemplate       Ending = iota
	StopInReasoning         // the stop token comes before reasoning has closed
	CallInReasoning         // a call comes before reasoning has closed, and the turn ends with it
	DraftInReasoning        // reasoning spells out a call and goes on, so that it is no call
	TextAfterCall           // the content follows the calls
	FramedCall              // a token that the template leaves out of history comes before the call
	JoinedCalls             // several calls stand in a row, in a family whose template writes only one
)
