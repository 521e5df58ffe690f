package puppetfile

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"github.com/nlpodyssey/safetensors"

	"github.com/tokenzero/tokenzero/internal/base/atomicfile"
	"github.com/tokenzero/tokenzero/internal/target/puppet"
	"github.com/tokenzero/tokenzero/model"
)

// tokenizerFile matches the files of a model that its puppet takes as they are.
var tokenizerFile = regexp.MustCompile(
	`^(tokenizer.*\.(json|model)|special_tokens_map\.json|added_tokens\.json|vocab\.json|merges\.txt|` +
		`tiktoken\.model|(tokenization_.*|tool_declaration.*)\.py)$`,
)

// WriteFolder writes m's puppet in the hub's layout, with its weights in safetensors.
func WriteFolder(m *model.Model, dir string, tokens int) error {
	dir = filepath.Clean(dir) // so that the guard and the writes mean the same place
	if err := checkReplaceable(dir, filepath.Join(dir, "config.json")); err != nil {
		return err
	}
	p, err := puppet.New(m)
	if err != nil {
		return err
	}
	size := m.Vocab().Size()
	files := map[string][]byte{}
	if files["model.safetensors"], err = encodeSafetensors(p.For(tokens).Weights(size, false)); err != nil {
		return err
	}
	// The model's own generation config may set a repetition penalty, which would bend a script.
	files["generation_config.json"] = indented(map[string]any{"eos_token_id": m.StopIDs()})
	plain, tools := m.Templates()
	files["chat_template.jinja"], files["additional_chat_templates/tool_use.jinja"] = []byte(plain), []byte(tools)
	entries, err := os.ReadDir(m.Folder())
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if name := entry.Name(); tokenizerFile.MatchString(name) {
			if files[name], err = os.ReadFile(filepath.Join(m.Folder(), name)); err != nil {
				return err
			}
		}
	}
	// The config goes first, so that an interrupted folder is known as ours and may be written again.
	err = atomicfile.Write(filepath.Join(dir, "config.json"), indented(map[string]any{
		"_name_or_path":           signature,
		"architectures":           []string{"LlamaForCausalLM"},
		"model_type":              "llama",
		"torch_dtype":             "float16",
		"num_hidden_layers":       1,
		"hidden_size":             p.HiddenSize(),
		"intermediate_size":       p.HiddenSize(),
		"num_attention_heads":     p.Heads(),
		"num_key_value_heads":     p.Heads(),
		"head_dim":                puppet.HeadSize,
		"rope_theta":              puppet.RopeTheta,
		"rms_norm_eps":            puppet.NormEps,
		"max_position_embeddings": puppet.Context,
		"vocab_size":              size,
		"tie_word_embeddings":     false,
		"eos_token_id":            m.StopIDs(),
	}))
	if err != nil {
		return err
	}
	return replaceFiles(dir, files)
}

// replaceFiles writes the files that have content, and removes what an earlier puppet of another model left.
func replaceFiles(dir string, files map[string][]byte) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if _, written := files[entry.Name()]; !written && tokenizerFile.MatchString(entry.Name()) {
			files[entry.Name()] = nil
		}
	}
	for name, data := range files {
		if path := filepath.Join(dir, name); len(data) > 0 {
			err = atomicfile.Write(path, data)
		} else if err = os.Remove(path); os.IsNotExist(err) {
			err = nil
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func indented(object map[string]any) []byte {
	data, _ := json.MarshalIndent(object, "", "  ") // it holds only numbers, strings and lists of them
	return append(data, '\n')
}

func encodeSafetensors(tensors []puppet.Tensor) ([]byte, error) {
	views := map[string]safetensors.TensorView{}
	for _, t := range tensors {
		shape := []uint64{uint64(t.Rows), uint64(t.Columns)}
		if t.Rows == 1 {
			shape = shape[1:]
		}
		view, err := safetensors.NewTensorView(safetensors.F16, shape, halves(t.Values))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", t.Name, err)
		}
		views[t.Name] = view
	}
	return safetensors.Serialize(views, map[string]string{"format": "pt"})
}
