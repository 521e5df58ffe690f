package family_test

import (
	"slices"
	"testing"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/family"
)

func TestEveryFamilyAdmitsOnlyTheAllowedTools(t *testing.T) {
	files, err := cases.Shipped()
	if err != nil || len(files) == 0 {
		t.Fatalf("%d shipped files: %v", len(files), err)
	}
	for _, file := range files {
		for _, variant := range []string{"auto", "required"} {
			c, _ := file.Case(variant)
			b := &bench{t, file, file.Setup(c)}
			request := &b.setup.Request
			for _, tool := range request.Tools {
				request.AllowedTools = append(request.AllowedTools, tool.Name)
			}
			request.Tools = append(slices.Clone(request.Tools), chat.Tool{Name: "other"})
			b.setup.StrictLevel = family.StrictAuto // under which "auto" would otherwise get no grammar
			b.admits(true, c.Completion)
			request.AllowedTools = []string{"other"}
			b.admits(false, c.Completion)
		}
	}
}
