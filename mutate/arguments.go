package mutate

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/internal/controls/callspans"
	"github.com/tokenzero/tokenzero/internal/format/requests"
	"github.com/tokenzero/tokenzero/internal/format/schema"
	"github.com/tokenzero/tokenzero/internal/format/schema/argumentgen"
)

// validator returns what a call's arguments are held to, or nil and what is lacking, if anything is.
func (s *subject) validator(call callspans.Call) (*schema.Validator, string) {
	found, ok := s.validators[call.Name]
	if !ok {
		var parameters chat.Value
		parameters, found.lack = s.parameters(call)
		if parameters.Given() {
			var err error
			if found.validator, err = schema.Compile(parameters); err != nil {
				found.lack = fmt.Sprintf("%s: %v", call.Name, err)
			}
		}
		s.validators[call.Name] = found
	}
	return found.validator, found.lack
}

type toolValidator struct {
	validator *schema.Validator
	lack      string
}

// parameters returns the schema that binds a call: the request's, or else the
// grammar's. It is absent, with nothing lacking, for a tool that is rightly free.
func (s *subject) parameters(call callspans.Call) (_ chat.Value, lack string) {
	request := s.original.Request
	switch {
	case request == nil && call.Parameters.Given():
		return call.Parameters, ""
	case request == nil:
		return chat.Value{}, fmt.Sprintf("the file holds no request, and the grammar no schema for %s", call.Name)
	case call.Name == "":
		return request.ResponseSchema(), ""
	}
	tool, _ := request.Tool(call.Name)
	if requests.IsStrict(tool) || cmp.Or(s.original.StrictLevel, family.StrictParameter) == family.StrictParameter {
		return tool.Parameters, ""
	}
	return chat.Value{}, ""
}

// argumentOperator returns the operator that makes one kind of mistake at each place of each call.
func argumentOperator(mistake argumentgen.Mistake) func(*subject) ([]edit, string) {
	return func(s *subject) (edits []edit, skipped string) {
		calls := s.calls()
		if s.Answer != nil {
			calls = []callspans.Call{*s.Answer}
		}
		for _, call := range calls {
			validator, lack := s.validator(call)
			switch {
			case validator == nil:
				skipped = cmp.Or(lack, skipped)
			case call.Arguments.IsZero():
				skipped = fmt.Sprintf("the arguments of %s were not found in the completion", call.Name)
			case !validator.Admits(call.Arguments):
				skipped = fmt.Sprintf("the arguments of %s do not fit its schema to begin with", call.Name)
			case mistake == argumentgen.WrongType && s.original.Request == nil &&
				!strings.Contains(call.Parameters.String(), `"type"`):
				skipped = fmt.Sprintf("the file holds no request, and the grammar no types for %s", call.Name)
			default:
				edits = append(edits, s.argumentEdits(call, validator, mistake)...)
			}
		}
		return edits, skipped
	}
}

func (s *subject) argumentEdits(
	call callspans.Call, validator *schema.Validator, mistake argumentgen.Mistake,
) (edits []edit) {
	for _, b := range argumentgen.Invalidate(validator, call.Arguments, mistake) {
		if e, ok := s.spell(call, validator, b); ok {
			e.name = s.label(call) + " " + b.Name
			edits = append(edits, e)
		}
	}
	return edits
}

// spell returns the edit of a call's text that gives it the invalid arguments.
func (s *subject) spell(call callspans.Call, validator *schema.Validator, b argumentgen.Variant) (edit, bool) {
	before, after := call.Arguments.Members(), b.Value.Members()
	i := 0
	for i < min(len(before), len(after)) &&
		before[i].Key == after[i].Key && before[i].Value.String() == after[i].Value.String() {
		i++
	}
	e := edit{until: call.End - 1}
	switch {
	case len(after) < len(before):
		e.cut = s.memberSpan(call, i)
		return e, e.cut.End > e.cut.Start
	case len(after) > len(before):
		return s.addedMember(call, after[i].Key)
	case before[i].Key != after[i].Key:
		e.cut, e.text = call.Members[i].Key, after[i].Key
		return e, true
	}
	e.cut, e.text, e.inValue = call.Members[i].Value, call.Spell(after[i].Value), true
	if i+1 < len(call.Members) {
		e.until = call.Members[i+1].Key.Start
	}
	if call.JSON {
		return e, true
	}
	if after[i].Value.Kind() == chat.KindString {
		e.text = after[i].Value.Text()
	}
	// Markup does not tell 7 from "7", so the text must be wrong read either way.
	return e, !validator.Admits(b.Value.With(after[i].Key, chat.String(e.text)))
}

// memberSpan returns the bytes to delete for a member to go, with the markup around it.
func (s *subject) memberSpan(call callspans.Call, i int) span {
	members := call.Members
	switch {
	case i+1 < len(members):
		return span{Start: members[i].Key.Start, End: members[i+1].Key.Start}
	case i > 0:
		return span{Start: members[i-1].Value.End, End: members[i].Value.End}
	case call.JSON:
		return call.Body
	}
	markers := s.Markers(span{Start: call.Body.Start, End: members[0].Key.Start})
	if len(markers) == 0 || !call.Delimited {
		return span{}
	}
	return span{Start: markers[len(markers)-1].Start, End: call.Body.End}
}

// addedMember returns the edit that repeats the last member under another key.
func (s *subject) addedMember(call callspans.Call, key string) (edit, bool) {
	if call.JSON {
		at := span{Start: call.Body.End, End: call.Body.End}
		member := strings.Repeat(",", min(1, len(call.Members))) + call.SpellKey(key) + "7"
		return edit{cut: at, text: member, until: call.End - 1}, true
	}
	if len(call.Members) == 0 {
		return edit{}, false
	}
	last := len(call.Members) - 1
	member, old := s.memberSpan(call, last), call.Members[last].Key
	if !member.Holds(old) {
		return edit{}, false
	}
	text := s.Text[member.Start:old.Start] + key + s.Text[old.End:member.End]
	return edit{cut: span{Start: member.End, End: member.End}, text: text, until: call.End - 1}, true
}
