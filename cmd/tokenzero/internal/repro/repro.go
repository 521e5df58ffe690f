// Package repro saves each fault as a folder that can be handed to a server's maintainer.
// No file holds a secret or a path of the user's, and only their owner can read them, since they hold requests.
package repro

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/atomicfile"
	"github.com/tokenzero/tokenzero/internal/target/launch"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/report"
)

// A Run is what the reproductions of one check share. The zero value, for another command, gives only case files.
type Run struct {
	Context context.Context // ends the asking of the server
	Args    []string        // of tokenzero, without the server's command
	Command *launch.Command // may be nil
	Model   string          // its name
	URL     string          // of a server that is still up, or ""
	Server  *launch.Server  // that server, if we have started it
	Traffic bool            // the cases are the answers of a log, which cannot be chosen by name

	copies map[string]string // of the puppet's files, which further folders link to
}

var unsafeInName = regexp.MustCompile(`[^\w.-]+`)

// Save writes NAME.json, a case file, and the folder NAME for each way in which a fault shows. It returns how many.
func (r *Run) Save(dir string, faults []report.Cause) (saved int, err error) {
	for _, fault := range faults {
		for _, way := range fault.Ways() {
			f := way[0]
			f.Repro = cmp.Or(f.Repro, &finding.Repro{})
			name := unsafeInName.ReplaceAllString(fmt.Sprint(f.Severity, ".", f.Check, ".", f.Kind()), ".")
			base := filepath.Join(dir, strings.TrimSuffix(name, "."))
			runs := r.Args != nil && !cause.StaleEntry.Is(f)
			if len(f.Repro.CaseFile) > 0 {
				err = atomicfile.WritePrivate(base+".json", f.Repro.CaseFile)
			}
			if err == nil && runs {
				err = r.saveFolder(base, f)
			}
			if err != nil {
				return saved, err
			} else if runs || len(f.Repro.CaseFile) > 0 {
				saved++
			}
		}
	}
	return saved, nil
}

// A folder holds files by their names.
type folder map[string]string

func (files folder) write(dir string) error {
	for name, text := range files {
		path := filepath.Join(dir, name)
		if text == "" { // an earlier run may have left one
			_ = os.Remove(path)
		} else if err := atomicfile.WritePrivate(path, []byte(strings.TrimSuffix(text, "\n")+"\n")); err != nil {
			return err
		}
	}
	return nil
}

func (r *Run) saveFolder(dir string, f finding.Finding) error {
	files := folder{"expected.txt": f.Expected}
	if !strings.HasPrefix(f.Expected, "{") { // it is no message, and means little alone
		files["expected.txt"] = strings.TrimSpace(f.Expected + "\n\nThis must no longer be true: " + f.Message)
	}
	asks := r.askWithCurl(dir, f, files)
	if !asks {
		files["run.sh"], files["actual.txt"], files["proof.json"] = r.rerunScript(f), cmp.Or(f.Actual, f.Message), ""
		files["request.json"] = ""
		if f.Repro.Request.Given() {
			files["request.json"] = f.Repro.Request.String()
		}
	}
	files["README.md"] = r.readme(f, files, asks)
	if err := files.write(dir); err != nil || r.Server == nil || !asks {
		return err
	}
	if name := r.Server.TemplateFile(); name != "" && r.Server.Template != "" {
		if err := atomicfile.WritePrivate(filepath.Join(dir, name), []byte(r.Server.Template)); err != nil {
			return err
		}
	}
	return r.copyPuppet(dir)
}

func (r *Run) copyPuppet(dir string) error {
	if r.Server.Puppet == "" {
		return nil
	} else if r.copies == nil {
		r.copies = map[string]string{}
	}
	return filepath.WalkDir(r.Server.Puppet, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		to := filepath.Join(dir, strings.TrimPrefix(path, filepath.Dir(r.Server.Puppet)))
		_ = os.Remove(to) // an earlier run's
		if first := r.copies[path]; first != "" &&
			errors.Join(os.MkdirAll(filepath.Dir(to), 0o777), os.Link(first, to)) == nil {
			return nil
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		r.copies[path] = to
		return atomicfile.WritePrivate(to, data)
	})
}
