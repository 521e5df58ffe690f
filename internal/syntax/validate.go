package syntax

import "errors"

func (s *Spec) validate() error {
	if s.Name == "" {
		return errors.New("name: a family needs a name")
	}
	return nil
}
