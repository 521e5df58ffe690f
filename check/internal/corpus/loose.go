package corpus

import (
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/format/requests"
)

// addLooseCopies repeats each example so far with tools that are not strict, as most agents send them.
// Many servers then build no grammar, so the parser also meets what a grammar would have kept from it.
func (b *builder) addLooseCopies() {
	for _, e := range slices.Clone(b.Examples) {
		if !slices.ContainsFunc(e.Request.Tools, requests.IsStrict) || e.Name == "auto/strict" || e.VariesValue && requests.ForcesCall(e.Request) {
			continue
		}
		choice, what, _ := strings.Cut(e.Name, "/")
		if what == "one-call" {
			b.loose[e] = b.Named(choice + "/strict-unset")
			continue
		}
		copied := e.vary(choice+"/loose-"+what, e.Change, func(copied *Example) {
			copied.Request.Tools = slices.Clone(e.Request.Tools)
			for i := range copied.Request.Tools {
				copied.Request.Tools[i].Strict = nil
			}
		})
		for _, a := range e.Ancestors() {
			if simpler, ok := b.loose[a]; ok {
				copied.also(simpler)
			}
		}
		copied.Copies = e
		b.loose[e] = b.add(copied)
	}
}

// loosely returns the example with a name, or its copy whose tools are not strict if it has one.
func (b *builder) loosely(name string) *Example {
	if copied, ok := b.loose[b.Named(name)]; ok {
		return copied
	}
	return b.Named(name)
}

// looseTool returns a tool that is not strict.
func (b *builder) looseTool(name, parameters string) chat.Tool {
	tool := b.Tool(name, parameters)
	tool.Strict = nil
	return tool
}
