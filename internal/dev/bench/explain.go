package main

import (
	"fmt"
	"os"

	"github.com/tokenzero/tokenzero/model"
)

// explainRows compares explain with replay on one case of 70,000 tokens.
func (b bench) explainRows() ([]row, error) {
	m, err := model.Open(b.ctx, "Qwen/Qwen3-0.6B", model.Options{Dir: os.Getenv("TOKENZERO_MODELS")})
	if err != nil {
		return nil, err
	}
	defer m.Close()
	f, err := fileOf(m, size{cases: 1, words: 70_000, tools: 1})
	if err != nil {
		return nil, err
	}
	if err := f.Write(b.path("long.json")); err != nil {
		return nil, err
	}
	var took [2]usage
	for i, run := range [][2]string{{"replay", "1 passed"}, {"explain", "replay: passed"}} {
		c := b.tokenzero(run[0], b.path("long.json"))
		c.want = run[1]
		if took[i], err = b.best(c, 3); err != nil {
			return nil, err
		}
	}
	ratio := took[1].wall.Seconds() / took[0].wall.Seconds()
	return []row{
		{
			fmt.Sprintf("explain, %d tokens", len(f.Cases[0].IDs)),
			took[1].String(),
			took[0].String(),
			fmt.Sprintf("%.3gx the time", ratio),
			"5x",
			ratio <= 5,
		},
	}, nil
}
