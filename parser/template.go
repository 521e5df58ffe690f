package parser

import (
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/format/responsetemplate"
)

// templateReader reads output by a model's response template.
type templateReader struct{ reader *responsetemplate.Reader }

func newTemplateReader(config Config) templateReader {
	request := config.Request
	if config.AnyTool && len(request.Tools) == 0 {
		request.Tools = []chat.Tool{{}} // without any, the tool choice would be "none"
	}
	return templateReader{config.Template.NewReader(config.Prompt, request)}
}

func (r templateReader) read(text string) []Event { return convertEvents(r.reader.Feed(text)) }

func (r templateReader) finish(bool) ([]Event, string) { return convertEvents(r.reader.Finish()), "" }

func convertEvents(from []responsetemplate.Event) []Event {
	kinds := [...]Kind{
		responsetemplate.Content: Content, responsetemplate.Reasoning: Reasoning, responsetemplate.Call: Call,
	}
	events := make([]Event, len(from))
	for i, e := range from {
		events[i] = Event{Kind: kinds[e.Kind], Text: e.Text, Call: e.Call}
		if object, ok := asObject(e.Call.Arguments); ok && e.Kind == responsetemplate.Call {
			events[i].Call.Arguments = object
		}
	}
	return events
}
