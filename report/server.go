package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/finding"
)

// Server describes a server that the run has started. It must hold no secret.
type Server struct {
	Name    string `json:"name"`
	Version string `json:"version,omitempty"`
	// Flags are those of the user's that bear on prompts and parsing, each with its values.
	Flags []string `json:"flags,omitempty"`
	// Template is a digest of the chat template that the server's command or model file names.
	Template string `json:"template,omitempty"`
	Cures    []Cure `json:"-"`
}

// A Cure is a change of the server's flags that is known to mend faults of these causes.
type Cure struct {
	Causes []string
	Advice string
}

// String returns the name, the version and the flags.
func (s *Server) String() string {
	text := strings.TrimSpace(s.Name + " " + s.Version)
	if len(s.Flags) > 0 {
		text += " with " + strings.Join(s.Flags, " ")
	}
	return text
}

// remedy puts the server's own cures, if it has any, before the general advice.
func (s *Server) remedy(about explanation) string {
	if s == nil || about.Blame != finding.Server {
		return about.Remedy
	}
	var advice []string
	for _, c := range s.Cures {
		if slices.Contains(c.Causes, about.Cause) {
			advice = append(advice, c.Advice+" If the fault stays:")
		}
	}
	return strings.Join(append(advice, about.Remedy), " ")
}

// changes says how a server differs from an earlier one. It returns "" if either is unknown, or they do not.
func changes(old, now *Server) string {
	if old == nil || now == nil {
		return ""
	}
	var all []string
	if old.Name != now.Name {
		return fmt.Sprintf("the server was %s, and is %s", old, now)
	} else if old.Version != now.Version {
		all = append(all, fmt.Sprintf("the version of %s was %s, and is %s",
			now.Name, cmp.Or(old.Version, "unknown"), cmp.Or(now.Version, "unknown")))
	}
	onlyIn := func(a, b *Server, what string) {
		if own := lo.Without(a.Flags, b.Flags...); len(own) > 0 {
			all = append(all, what+": "+strings.Join(own, " "))
		}
	}
	onlyIn(now, old, "flags added")
	onlyIn(old, now, "flags removed")
	if old.Template != now.Template {
		all = append(all, "the chat template is another")
	}
	return strings.Join(all, "; ")
}

// whatChanged tells a run that fails in spite of its known findings what is different since they were written.
func (r *Report) whatChanged() string {
	if r.known == nil || r.known.server == nil || r.Server == nil || r.verdict() == "passed" {
		return ""
	}
	const same = "the server's version, flags and chat template are the same"
	return fmt.Sprintf("since %s was written: %s", r.known.path, cmp.Or(changes(r.known.server, r.Server), same))
}
