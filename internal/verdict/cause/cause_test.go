package cause

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/finding"
)

func TestComposedNamesResolveToTheirEntry(t *testing.T) {
	for _, c := range All() {
		f := c.Newf("")
		for _, composed := range []finding.Finding{f, With(f, "two-calls"), With(InSplitText(WhenStreamed(f)), "text-with-calls"), InSpelledMarker(f)} {
			if Of(composed.Cause) != c {
				t.Errorf("%s does not resolve to %s", composed.Cause, c.Name)
			}
		}
	}
	if c := Of("no-such-cause-with-two-calls"); c != nil {
		t.Errorf("an unknown name resolves to %s", c.Name)
	}
}

func TestEveryCauseIsExplained(t *testing.T) {
	kebab := regexp.MustCompile(`^[a-z]+(-[a-z]+)*$`)
	for _, c := range All() {
		if !kebab.MatchString(c.Name) || !strings.HasSuffix(c.Summary, ".") || !strings.HasSuffix(c.Remedy, ".") {
			t.Errorf("%s needs a kebab-case name, and a sentence each for its summary and its remedy", c.Name)
		}
	}
}

// projectFiles calls visit with each Go file and test script outside this package.
func projectFiles(t *testing.T, visit func(path string, isTest bool, data []byte)) {
	t.Helper()
	root := os.DirFS("../../..")
	err := fs.WalkDir(root, ".", func(path string, entry fs.DirEntry, err error) error {
		switch extension := filepath.Ext(path); {
		case err != nil:
			return err
		case entry.IsDir() && (path == "build" || path == ".git" || path == "internal/verdict/cause"):
			return fs.SkipDir
		case extension == ".go" || extension == ".txtar":
			data, err := fs.ReadFile(root, path)
			visit(path, extension == ".txtar" || strings.HasSuffix(path, "_test.go"), data)
			return err
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

// Code that sets a finding's Cause or Severity itself could make a cause that the table lacks, or give it another severity.
func TestFindingsAreMadeOnlyFromTheTable(t *testing.T) {
	projectFiles(t, func(path string, isTest bool, data []byte) {
		// replay.Failure's exported Cause is a string, which its worker takes from the table.
		if isTest || path == "replay/worker.go" {
			return
		}
		files := token.NewFileSet()
		file, err := parser.ParseFile(files, path, data, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		refuse := func(field ast.Expr) {
			if name, ok := field.(*ast.Ident); ok && (name.Name == "Cause" || name.Name == "Severity") {
				t.Errorf("%s sets %s; use Newf or Recast of a cause", files.Position(name.Pos()), name.Name)
			}
		}
		for node := range ast.Preorder(file) {
			switch node := node.(type) {
			case *ast.AssignStmt:
				for _, left := range node.Lhs {
					if selector, ok := left.(*ast.SelectorExpr); ok {
						refuse(selector.Sel)
					}
				}
			case *ast.CompositeLit:
				if kind, ok := node.Type.(*ast.SelectorExpr); ok && kind.Sel.Name == "Finding" {
					for _, element := range node.Elts {
						if pair, ok := element.(*ast.KeyValueExpr); ok {
							refuse(pair.Key)
						}
					}
				}
			}
		}
	})
}

func TestNamesOfTheFirstReleaseStillMatch(t *testing.T) {
	for stored, f := range map[string]finding.Finding{
		"content-after-calls-lost":               With(ContentAfterCallsLost.Newf(""), "content"),
		"escape-refused":                         EscapeForbidden.Newf(""),
		"valid-refused":                          AsLimit(ValidRefused.Newf("")),
		"spelled-marker-call-lost-when-streamed": InSpelledMarker(WhenStreamed(ReadOtherwise.Newf(""))),
	} {
		if !Matches(stored, f.Cause) {
			t.Errorf("%s does not match %s", stored, f.Cause)
		}
	}
	if Matches("call-lost", With(CallLost.Newf(""), "two-calls").Cause) || Matches("escape-refused", ValidRefused.Name) {
		t.Error("a stored name matches another fault")
	}
}

func TestEveryCauseIsNamedByATest(t *testing.T) {
	word := regexp.MustCompile(`cause\.\w+|[a-z]+(-[a-z]+)*`)
	named := map[string]bool{}
	projectFiles(t, func(_ string, isTest bool, data []byte) {
		if !isTest {
			return
		}
		for _, name := range word.FindAllString(string(data), -1) {
			if identifier, ok := strings.CutPrefix(name, "cause."); ok {
				named[strings.ToLower(identifier)] = true
			} else if c := Of(name); c != nil {
				named[strings.ReplaceAll(c.Name, "-", "")] = true
			}
		}
	})
	for _, c := range All() {
		if !named[strings.ReplaceAll(c.Name, "-", "")] {
			t.Errorf("no test names %s; write one in which it fires", c.Name)
		}
	}
}
