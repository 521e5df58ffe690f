package check

import (
	"context"
	"errors"

	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/format/probe"
	"github.com/tokenzero/tokenzero/model"
)

// deployedModel returns the model with the template that the server shows, which the caller closes.
// It is nil if the server shows none, or the one that the model has.
func deployedModel(ctx context.Context, o Options) *model.Model {
	server, ok := o.FrontEnd.(*frontend.HTTP)
	if !ok || o.Model == nil {
		return nil
	}
	template := server.ChatTemplate(ctx)
	if template == "" || o.Model.HasTemplate(template) {
		return nil
	}
	deployed, err := o.Model.Edited(template)
	if err != nil {
		return nil
	}
	// The server's Jinja may read what ours does not. Its prompts are then still held against the model's template.
	if _, err := deployed.Render(probe.Question()); err != nil && !errors.Is(err, model.ErrRefused) {
		deployed.Close()
		return nil
	}
	return deployed
}
