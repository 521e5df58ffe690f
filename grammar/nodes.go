package grammar

import "github.com/tokenzero/tokenzero/chat"

func node(kind string) Format { return Format{}.With("type", chat.String(kind)) }

func texts(list []string) chat.Value   { return chat.ArrayOf(list, chat.String) }
func ids(list []int) chat.Value        { return chat.ArrayOf(list, chat.Int) }
func formats(list []Format) chat.Value { return chat.ArrayOf(list, Format.Value) }

// Const matches exactly text.
func Const(text string) Format { return node("const_string").With("value", chat.String(text)) }

// Text matches any text that holds none of excludes, nor the end of the enclosing tag.
func Text(excludes ...string) Format { return node("any_text").With("excludes", texts(excludes)) }

// Schema matches the instances of a JSON Schema, written in one of XGrammar's
// styles, such as "json" or "qwen_xml".
func Schema(schema chat.Value, style string) Format {
	return node("json_schema").With("json_schema", schema).With("style", chat.String(style))
}

// Regex matches a regular expression.
func Regex(pattern string) Format { return node("regex").With("pattern", chat.String(pattern)) }

// EBNF matches a grammar in XGrammar's EBNF.
func EBNF(source string) Format { return node("grammar").With("grammar", chat.String(source)) }

// Sequence matches its elements one after another.
func Sequence(elements ...Format) Format { return node("sequence").With("elements", formats(elements)) }

// Or matches any one of its elements.
func Or(elements ...Format) Format { return node("or").With("elements", formats(elements)) }

// Optional matches content or nothing.
func Optional(content Format) Format { return node("optional").With("content", content.v) }

// Star matches content any number of times.
func Star(content Format) Format { return node("star").With("content", content.v) }

// Plus matches content once or more.
func Plus(content Format) Format { return node("plus").With("content", content.v) }

// Repeat matches content from least to most times. A most of -1 sets no bound.
func Repeat(least, most int, content Format) Format {
	return node("repeat").With("min", chat.Int(least)).With("max", chat.Int(most)).With("content", content.v)
}

// Tag matches begin, content, and then end or one of otherEnds.
func Tag(begin string, content Format, end string, otherEnds ...string) Format {
	ends := chat.String(end)
	if len(otherEnds) > 0 {
		ends = texts(append([]string{end}, otherEnds...))
	}
	return node("tag").With("begin", chat.String(begin)).With("content", content.v).With("end", ends)
}

// Triggered matches free text without excludes, in which each trigger must go on as one of tags.
func Triggered(triggers []string, tags []Format, excludes ...string) Format {
	return node("triggered_tags").
		With("triggers", texts(triggers)).With("tags", formats(tags)).With("excludes", texts(excludes))
}

// Separated matches any number of tags, with separator between them.
func Separated(separator string, tags ...Format) Format {
	return node("tags_with_separator").With("tags", formats(tags)).With("separator", chat.String(separator))
}

// AtLeastOne makes a list of tags begin with a tag.
func (f Format) AtLeastOne() Format { return f.With("at_least_one", chat.Bool(true)) }

// StopAfterFirst makes a list of tags end with its first tag.
func (f Format) StopAfterFirst() Format { return f.With("stop_after_first", chat.Bool(true)) }

// Token matches one token by its ID.
func Token(id int) Format { return node("token").With("token", chat.Int(id)) }

// ExcludeToken matches any one token but the excluded.
func ExcludeToken(excluded ...int) Format {
	return node("exclude_token").With("exclude_tokens", ids(excluded))
}

// AnyTokens matches any number of tokens but the excluded.
func AnyTokens(excluded ...int) Format {
	return node("any_tokens").With("exclude_tokens", ids(excluded))
}

// TokenTag is [Tag] between two tokens.
func TokenTag(begin int, content Format, end int) Format {
	return Tag("", content, "").With("begin", Token(begin).v).With("end", Token(end).v)
}

// TokenTriggered is [Triggered] with tokens for triggers.
func TokenTriggered(triggers []int, tags []Format, excluded ...int) Format {
	return node("token_triggered_tags").
		With("trigger_tokens", ids(triggers)).With("tags", formats(tags)).With("exclude_tokens", ids(excluded))
}

// Rule is what must follow a trigger, which is a text or a token ID.
type Rule[T string | int] struct {
	Trigger T
	Content Format
}

// Dispatch matches free text without excludes, in which each rule's trigger must go on as its content.
func Dispatch(rules []Rule[string], excludes ...string) Format {
	return node("dispatch").With("rules", rulePairs(rules, chat.String)).With("excludes", texts(excludes))
}

// TokenDispatch is [Dispatch] with tokens for triggers.
func TokenDispatch(rules []Rule[int], excluded ...int) Format {
	return node("token_dispatch").With("rules", rulePairs(rules, chat.Int)).With("exclude_tokens", ids(excluded))
}

func rulePairs[T string | int](rules []Rule[T], trigger func(T) chat.Value) chat.Value {
	return chat.ArrayOf(rules, func(r Rule[T]) chat.Value { return chat.Array(trigger(r.Trigger), r.Content.v) })
}
