package model_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/model"
)

func withRoles(roles ...string) (request chat.Request, texts []string) {
	for i, role := range roles {
		texts = append(texts, "Note "+strings.Repeat("I", i+1)+".")
		request.Messages = append(request.Messages, chat.Message{Role: role, Content: &texts[i], Reasoning: new("")})
	}
	return request, texts
}

func TestNoModelLosesADeveloperMessage(t *testing.T) {
	for _, f := range family.All() {
		for _, name := range f.Models {
			m, err := model.Open(t.Context(), name, model.Options{Dir: testenv.Models(t)})
			if err != nil {
				t.Fatal(err)
			}
			for _, roles := range [][]string{
				{"developer", "user"}, {"system", "developer", "user"}, {"developer", "user", "assistant", "developer", "user"},
			} {
				request, texts := withRoles(roles...)
				prompt, err := m.Render(request)
				for _, text := range texts {
					if !strings.Contains(prompt, text) {
						t.Errorf("%s, %v: %q is missing from %q, %v", name, roles, text, prompt, err)
					}
				}
			}
			m.Close()
		}
	}
}

func TestDeveloperMessagesMergeOnlyWhereTheyMust(t *testing.T) {
	const all = `{% for m in messages %}{{ m.role }}:{{ m.content }}|{% endfor %}`
	for template, want := range map[string]string{
		all:                       "system:Note I.\n\nNote III.|user:Note II.|",
		`{# "developer" #}` + all: "system:Note I.|user:Note II.|developer:Note III.|",
		`{% for m in messages if m.role != "developer" %}{{ m.content }}|{% endfor %}`: "Note I.\n\nNote III.|Note II.|",
		`{% for m in messages if m.role == "user" %}{{ m.content }}|{% endfor %}`:      "",
	} {
		m, err := model.Open(t.Context(), testenv.TinyModel(), model.Options{Template: template})
		if err != nil {
			t.Fatal(err)
		}
		request, _ := withRoles("system", "user", "developer")
		if got, err := m.Render(request); got != want || errors.Is(err, model.ErrRefused) != (want == "") {
			t.Errorf("%s: got %q, %v, want %q", template, got, err, want)
		}
		m.Close()
	}
}
