package launch

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/internal/base/inputfile"
)

// A flag is a name and the words up to the next one. Words before the first flag have no name.
type flag struct {
	name   string
	values []string
	joined bool // it was written NAME=VALUE
}

var flagName = regexp.MustCompile(`^--?[A-Za-z][\w.+-]*(=|$)`)

func splitFlags(words []string) (flags []flag) {
	for _, word := range words {
		if flagName.MatchString(word) {
			name, value, joined := strings.Cut(word, "=")
			flags = append(flags, flag{name: name, joined: joined})
			if !joined {
				continue
			}
			word = value
		} else if flags == nil {
			flags = []flag{{}}
		}
		last := &flags[len(flags)-1]
		last.values = append(last.values, word)
	}
	return flags
}

// key is the name as it is compared: every server takes _ for -.
func (f flag) key() string { return strings.ReplaceAll(f.name, "_", "-") }

func (f flag) bareName() string { return strings.TrimLeft(f.key(), "-") }

func (f flag) words() []string {
	switch {
	case f.name == "":
		return f.values
	case f.joined:
		return append([]string{f.name + "=" + f.values[0]}, f.values[1:]...)
	}
	return append([]string{f.name}, f.values...)
}

func wordsOf(flags []flag) (words []string) {
	for _, f := range flags {
		words = append(words, f.words()...)
	}
	return words
}

// valueOf returns the value of the last flag with any of these names, or "".
func valueOf(flags []flag, names ...string) string {
	for _, f := range slices.Backward(flags) {
		if slices.Contains(names, f.key()) && len(f.values) > 0 {
			return f.values[0]
		}
	}
	return ""
}

const hidden = "HIDDEN"

var (
	secretName = regexp.MustCompile(
		`(?i)(^|[-_])(api-?key|key|token|secret|password|passwd|auth|credentials?)([-_=]|$)`,
	)
	secretValue = regexp.MustCompile(`(?i)://|"[\w-]*(key|secret|password|authorization|[_-]token)"`)
)

// withoutSecrets returns the flag as it may be printed.
func (f flag) withoutSecrets() flag {
	f.values = slices.Clone(f.values)
	for i, value := range f.values {
		if secretName.MatchString(f.name) || secretValue.MatchString(value) ||
			assignment.MatchString(value) && secretName.MatchString(value) {
			f.values[i] = hidden
		}
	}
	return f
}

// public returns the flag as it may be saved and passed on: without secrets, and without the folders of a path.
func (f flag) public() flag {
	f = f.withoutSecrets()
	for i, value := range f.values {
		if inputfile.IsPath(value) {
			f.values[i] = filepath.Base(value)
		}
	}
	return f
}

var assignment = regexp.MustCompile(`^[A-Za-z_]\w*=`)

// setting returns NAME=VALUE of the environment as a flag.
func setting(variable string) flag {
	name, value, _ := strings.Cut(variable, "=")
	return flag{name, []string{value}, true}
}
