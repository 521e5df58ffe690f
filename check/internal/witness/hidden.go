package witness

import (
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
	"github.com/tokenzero/tokenzero/internal/verdict/compare"
)

// LetsOut returns broken as a hidden grammar lets the model write it, or nil if the grammar refuses it.
// admitted is a legitimate output for the same request that came out.
func (w *Witness) LetsOut(broken, admitted *generation.Generation) (*generation.Generation, error) {
	if !admitted.TemplateIDs { // the grammar wants other markup than the template's, and refusing that proves nothing
		steered, _, err := w.Steer(broken)
		return steered, err
	}
	// A refused token costs the server far more than a permitted one, so first play only a little past the difference.
	const beyond = 4
	if end := tokens.CommonPrefix(broken.IDs, admitted.IDs) + beyond; end < len(broken.IDs)-beyond {
		if played, err := w.Target.Try(broken.With(broken.IDs[:end])); err != nil || !played.Followed {
			return nil, err
		}
	}
	played, err := w.Target.Try(broken)
	if err != nil || !played.Followed {
		return nil, err
	}
	if played.Written == nil && outcome.HasError(compare.Messages(broken.Expected(), played.Message)) {
		return nil, outcome.Skipf("the server shows no tokens, and its answer is neither the forbidden output nor of another length")
	}
	return broken, nil
}
