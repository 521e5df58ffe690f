package model

// Templates returns the Jinja source of the chat template, and of the one for requests with tools
// if that is another. Both are empty for a model whose prompts are written by code, as DeepSeek V4's are.
func (m *Model) Templates() (plain, tools string) {
	if t := m.renderer.plain; t != nil {
		plain = t.text
	}
	if t := m.renderer.tools; t != nil {
		tools = t.text
	}
	return plain, tools
}
