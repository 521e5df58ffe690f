package serve

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
)

const (
	maxChoices     = 256 // n, or the conversations of a batch
	maxStopStrings = 16
	maxStopBytes   = 256
)

// params are the members of a chat request that steer generation and delivery.
type params struct {
	sampling                     chat.Value // under the names of vLLM's sampling_params
	choices                      int
	stop                         []string
	stopIDs                      []int
	stream, usage                bool
	logprobs, tokenIDs, keepStop bool
}

// ranges holds the sampling parameters that are numbers.
var ranges = []struct {
	name      string
	low, high float64
	integer   bool
}{
	{"max_tokens", 1, math.Inf(1), true},
	{"max_completion_tokens", 1, math.Inf(1), true},
	{"min_tokens", 0, math.Inf(1), true},
	{"temperature", 0, 2, false},
	{"top_p", 0, 1, false},
	{"min_p", 0, 1, false},
	{"top_k", -1, math.Inf(1), true},
	{"presence_penalty", -2, 2, false},
	{"frequency_penalty", -2, 2, false},
	{"repetition_penalty", 0, math.Inf(1), false},
	{"seed", math.Inf(-1), math.Inf(1), true},
	{"n", 1, maxChoices, true},
}

// unsupported holds the members of OpenAI's and vLLM's requests that would change the answer,
// and that no route honours.
var unsupported = []string{
	"top_logprobs", "prompt_logprobs", "logprob_token_ids", "use_beam_search", "echo", "ignore_eos", "bad_words",
	"allowed_token_ids", "functions", "structured_outputs", "chat_template", "documents", "add_special_tokens",
	"truncate_prompt_tokens", "thinking_token_budget", "repetition_detection", "audio", "web_search_options",
	"previous_input_messages",
}

func readParams(extra chat.Value) (p params, err error) {
	for _, name := range unsupported {
		v := extra.Get(name)
		asksNothing := slices.Contains([]string{"false", "[]"}, v.String()) ||
			v.String() == "0" && name != "thinking_token_budget"
		if v.Given() && !asksNothing {
			return p, invalid("%s: is not supported", name)
		}
	}
	if p.stopIDs, err = openai.TokenIDs(extra, "stop_token_ids"); err != nil {
		return p, invalid("%v", err)
	}
	for name, into := range map[string]*bool{
		"stream": &p.stream, "logprobs": &p.logprobs, "return_token_ids": &p.tokenIDs,
		"include_stop_str_in_output": &p.keepStop,
	} {
		if *into, err = readBool(extra, name); err != nil {
			return p, err
		}
	}
	p.usage = extra.Get("stream_options").Get("include_usage").True()
	if p.sampling, err = readSampling(extra); err != nil {
		return p, err
	}
	p.choices, _ = p.sampling.Get("n").Int()
	p.choices, p.sampling = max(p.choices, 1), p.sampling.Without("n")
	if p.logprobs {
		p.sampling = p.sampling.With("logprobs", chat.Int(0))
	}
	p.stop, err = readStop(extra.Get("stop"))
	return p, err
}

func readBool(body chat.Value, name string) (bool, error) {
	v := body.Get(name)
	if v.Given() && v.Kind() != chat.KindBool {
		return false, invalid("%s: want true or false, got %s", name, v.Kind())
	}
	return v.True(), nil
}

func readSampling(extra chat.Value) (chat.Value, error) {
	sampling := chat.Object()
	for _, r := range ranges {
		v := extra.Get(r.name)
		if !v.Given() {
			continue
		}
		number, err := strconv.ParseFloat(v.String(), 64)
		if _, whole := v.Int(); err != nil || r.integer && !whole || number < r.low || number > r.high {
			want := map[bool]string{true: "an integer", false: "a number"}[r.integer]
			if !math.IsInf(r.low, 0) {
				want += fmt.Sprint(" from ", r.low)
			}
			if !math.IsInf(r.high, 0) {
				want += fmt.Sprint(" to ", r.high)
			}
			return sampling, invalid("%s: want %s, got %s", r.name, want, safetext.Head(v.String(), 40))
		}
		sampling = sampling.With(r.name, v)
	}
	if limit := sampling.Get("max_completion_tokens"); limit.Given() {
		sampling = sampling.Without("max_completion_tokens").With("max_tokens", limit)
	}
	if bias := extra.Get("logit_bias"); bias.Given() && bias.Kind() != chat.KindObject {
		return sampling, invalid("logit_bias: want an object, got %s", bias.Kind())
	} else if len(bias.Members()) > 0 {
		sampling = sampling.With("logit_bias", bias)
	}
	return sampling, nil
}

func readStop(v chat.Value) ([]string, error) {
	items := v.Items()
	if v.Given() && v.Kind() != chat.KindArray {
		items = []chat.Value{v}
	}
	var stop []string
	for _, item := range items {
		stop = append(stop, item.Text())
		if item.Text() == "" || len(item.Text()) > maxStopBytes || len(stop) > maxStopStrings {
			return nil, invalid("stop: want up to %d strings of 1 to %d bytes", maxStopStrings, maxStopBytes)
		}
	}
	return stop, nil
}

// checkModel refuses a request for another model. It may name none.
func (s *Server) checkModel(body chat.Value) error {
	name := body.Get("model")
	if !name.Given() || name.Kind() == chat.KindString && (name.Text() == "" || slices.Contains(s.names, name.Text())) {
		return nil
	}
	asked := safetext.Head(name.String(), 100)
	message := fmt.Sprintf("model: %s does not exist; this server has %q", asked, s.names[0])
	return &apiError{http.StatusNotFound, "model_not_found", message}
}

// sessionOf returns the session that a request names, or "".
func sessionOf(x *exchange, body chat.Value) (string, error) {
	if id := body.Get("session_id"); id.Given() {
		if id.Text() == "" {
			return "", invalid("session_id: want a string that is not empty")
		}
		return id.Text(), nil
	}
	header := x.request.Header.Get
	return cmp.Or(header("X-ExecuTorch-Session-ID"), header("session_id"), header("x-session-affinity")), nil
}

func decodeRequest(body chat.Value) (chat.Request, error) {
	request, err := chat.DecodeRequest(body)
	if err != nil {
		return request, invalid("%v", err)
	}
	return request, nil
}
