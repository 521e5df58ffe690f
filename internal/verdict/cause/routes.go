package cause

const (
	fixEvents      = "Fix the server's /v1/responses stream. Until then, use stream: false or /v1/chat/completions."
	fixAnswerShape = "Fix the server so that this route answers in OpenAI's format."
)

// The HTTP routes: chat completions and the Responses API.
var (
	RouteFails                   = declare("route-fails", Lost, "A route answers a valid request with an error.", "Read the server's log for this request, and fix that route.")
	ChoiceMissing                = declare("choice-missing", Lost, "An answer lacks one of its choices.", fixAnswerShape)
	MessageMalformed             = declare("message-malformed", Lost, "An answer's message cannot be read.", fixAnswerShape)
	ChoicesSwapped               = declare("choices-swapped", Changed, "In a batch, each conversation gets another's answer.", "Fix how the batch route numbers its choices.")
	ResponseFailed               = declare("response-failed", Limit, "A Responses stream ends with an error, so the rest of it was not checked.", "Read the server's log for this request.")
	StreamUnfinished             = declare("stream-unfinished", Lost, "A Responses stream ends without a closing event.", fixEvents)
	EventOrder                   = declare("event-order", Lost, "A Responses event comes out of order, so client libraries fail on it.", fixEvents)
	SequenceNumberJumps          = declare("sequence-number-jumps", Changed, "sequence_number does not count up by one.", fixEvents)
	OutputIndexMissing           = declare("output-index-missing", Cosmetic, "A Responses event has no output_index.", fixEvents)
	OutputIndexJumps             = declare("output-index-jumps", Changed, "output_index skips or repeats, so clients put text in the wrong item.", fixEvents)
	ContentIndexMoves            = declare("content-index-moves", Changed, "content_index changes within one part, so clients split its text.", fixEvents)
	ItemTypeChanges              = declare("item-type-changes", Changed, "An output item changes its type while it streams.", fixEvents)
	ItemIDChanges                = declare("item-id-changes", Changed, "An output item changes its ID while it streams.", fixEvents)
	DoneTextDiffers              = declare("done-text-differs", Changed, "A done event has other text than its deltas add up to.", fixEvents)
	FinalOutputDiffers           = declare("final-output-differs", Changed, "The final response differs from the items that were streamed.", fixEvents)
	CallsNotStreamed             = declare("calls-not-streamed", Lost, "A call is in the final response, and was never streamed.", fixEvents)
	LogprobsMisplaced            = declare("logprobs-misplaced", Changed, "logprobs belong to other text than the event that carries them.", fixEvents)
	EmptyReasoningItem           = declare("empty-reasoning-item", Cosmetic, "The stream opens a reasoning item that has no text.", "Skip empty reasoning items in the client.")
	TruncationUnexplained        = declare("truncation-unexplained", Lost, "An incomplete response does not say why.", "Fix the server so that it sets incomplete_details.reason.")
	UsageTooLow                  = declare("usage-too-low", Changed, "usage counts fewer output tokens than were streamed.", "Fix the server so that it counts reasoning and calls in output_tokens.")
	UnfinishedReasoningPublished = declare("unfinished-reasoning-published", Changed, "When max_output_tokens cuts reasoning off, it comes back as the answer.", fixStreamEnd)
	UnfinishedReasoningInChat    = declare("unfinished-reasoning-in-chat", Limit, "The chat route returns reasoning that max_tokens cut off in content.", "Check finish_reason before you use content.")
	ReasoningNotRestored         = declare("reasoning-not-restored", Lost, "previous_response_id rebuilds a turn without its reasoning.", "Send the whole history, or fix the server so that it stores reasoning.")
)
