package traffic

import (
	"strings"
)

// liteLLM maps a StandardLoggingPayload.
func (d *Decoder) liteLLM(e Exchange, line members) []*Exchange {
	if kind := word(line.get("call_type")); kind != "completion" && kind != "acompletion" {
		return e.skipped(notChat)
	}
	e.Model, e.Streamed = line.get("model").Str, line.get("stream").Bool()
	e.Lacks = FinishReason // LiteLLM rewrites it to fit the calls
	d.readSettings(&e, settingsOf(membersOf(line.get("model_parameters"))))
	e.setMessages(line.get("messages"))
	switch response := line.get("response"); {
	case line.get("status").Str == "failure":
		return e.skipped(requestFailed)
	case line.get("cache_hit").Bool():
		return e.skipped("the answer came from LiteLLM's cache")
	case strings.Contains(response.Raw, `"redacted-by-litellm"`):
		return e.skipped("LiteLLM redacted the answer (turn_off_message_logging)")
	case !response.IsObject():
		return e.skipped("LiteLLM cut the answer short, or left it out")
	default:
		return e.answered(response)
	}
}
