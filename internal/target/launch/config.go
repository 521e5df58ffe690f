package launch

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/tokenzero/tokenzero/internal/base/inputfile"
)

// withConfig returns the flags with the settings of a --config file in the place of that flag. vLLM and SGLang read
// the file as further flags, over which those of the command line win.
func (k *kind) withConfig(flags []flag) ([]flag, error) {
	path := valueOf(flags, "--config")
	if path == "" {
		return flags, nil
	}
	settings, err := inputfile.Decode(path, k.decodeConfig)
	settings = slices.DeleteFunc(settings, func(setting flag) bool {
		return slices.ContainsFunc(flags, func(f flag) bool { return f.key() == setting.key() })
	})
	flags = slices.DeleteFunc(flags, func(f flag) bool { return f.key() == "--config" })
	return append(flags, settings...), err
}

// decodeConfig turns "tool-call-parser: hermes" into --tool-call-parser hermes.
func (k *kind) decodeConfig(data []byte) (flags []flag, err error) {
	var settings map[string]any
	if err := yaml.Unmarshal(data, &settings); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		f := flag{name: "--" + name}
		switch value := settings[name].(type) {
		case nil:
			continue
		case bool:
			if !value && k == sgLang { // its switches are all off by default
				continue
			} else if !value {
				f.name = "--no-" + name
			}
		case []any:
			for _, item := range value {
				f.values = append(f.values, fmt.Sprint(item))
			}
		case map[string]any:
			text, err := json.Marshal(value)
			if err != nil {
				return nil, err
			}
			f.values = []string{string(text)}
		default:
			f.values = []string{fmt.Sprint(value)}
		}
		flags = append(flags, f)
	}
	return flags, nil
}
