package cases

import (
	"embed"
	"fmt"
	"io/fs"

	"golang.org/x/sync/errgroup"
)

//go:embed shipped/*.json
var shipped embed.FS

// Shipped returns the case files that are built in, one for each model of each
// family. They are rendered from the vendors' templates, and carry their vocabularies.
func Shipped() ([]*File, error) {
	names, err := fs.Glob(shipped, "shipped/*.json")
	if err != nil {
		return nil, err
	}
	files := make([]*File, len(names))
	var group errgroup.Group
	for i, name := range names {
		group.Go(func() error {
			data, err := shipped.ReadFile(name)
			if err == nil {
				files[i], err = Decode(data)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			files[i].Path = name
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return files, nil
}
