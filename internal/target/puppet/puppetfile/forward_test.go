package puppetfile

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	gguf "github.com/gpustack/gguf-parser-go"
	"github.com/nlpodyssey/safetensors"
	"github.com/x448/float16"

	"github.com/tokenzero/tokenzero/internal/dev/testenv/testmodel"
	"github.com/tokenzero/tokenzero/internal/target/puppet"
	"github.com/tokenzero/tokenzero/model"
)

// llama is a one-layer Llama as it was read from a file. It knows nothing of puppets.
type llama struct {
	embedding, attentionNorm, query, key, value, project, mlpDown, outputNorm, output []float64
	interleaved                                                                       bool
}

func times(matrix, vector []float64) []float64 {
	product := make([]float64, len(matrix)/len(vector))
	for row := range product {
		for column, x := range vector {
			product[row] += matrix[row*len(vector)+column] * x
		}
	}
	return product
}

func rmsNorm(x, weights []float64) []float64 {
	scale, normed := 1/math.Sqrt(times(x, x)[0]/float64(len(x))+puppet.NormEps), make([]float64, len(x))
	for i := range x {
		normed[i] = x[i] * scale * weights[i]
	}
	return normed
}

func (l llama) rope(heads []float64, position int) []float64 {
	const size = puppet.HeadSize
	for pair := range size / 2 {
		sin, cos := math.Sincos(float64(position) * math.Pow(puppet.RopeTheta, -2*float64(pair)/size))
		for at := 0; at < len(heads); at += size {
			x, y := &heads[at+pair], &heads[at+pair+size/2]
			if l.interleaved {
				x, y = &heads[at+2*pair], &heads[at+2*pair+1]
			}
			*x, *y = *x*cos-*y*sin, *x*sin+*y*cos
		}
	}
	return heads
}

// generate returns the n likeliest tokens that follow a prompt, and the least lead in logits of any over its runner-up.
func (l llama) generate(ids []int, n int) (written []int, lead float64) {
	const size = puppet.HeadSize
	hidden, prompt := len(l.outputNorm), len(ids)
	var keys, values [][]float64
	lead = math.Inf(1)
	for position := 0; len(ids) < prompt+n; position++ {
		x := slices.Clone(l.embedding[ids[position]*hidden:][:hidden])
		normed := rmsNorm(x, l.attentionNorm)
		keys = append(keys, l.rope(times(l.key, normed), position))
		values = append(values, times(l.value, normed))
		if position < prompt-1 {
			continue
		}
		query := l.rope(times(l.query, normed), position)
		attended := make([]float64, len(query))
		for at := 0; at < len(query); at += size {
			scores, sum := make([]float64, len(keys)), 0.0
			for i, key := range keys {
				scores[i] = times(key[at:at+size], query[at:at+size])[0] / math.Sqrt(size)
			}
			top := slices.Max(scores)
			for i := range scores {
				scores[i] = math.Exp(scores[i] - top)
				sum += scores[i]
			}
			for i, value := range values {
				for d := at; d < at+size; d++ {
					attended[d] += scores[i] / sum * value[d]
				}
			}
		}
		for i, add := range times(l.project, attended) {
			x[i] += add
		}
		logits := times(l.output, rmsNorm(x, l.outputNorm))
		top := slices.Max(logits)
		best := slices.Index(logits, top)
		ids = append(ids, best)
		lead = min(lead, top-slices.Max(slices.Delete(logits, best, best+1)))
	}
	return ids[prompt:], lead
}

func floats(data []byte, half bool) (values []float64) {
	for ; half && len(data) > 0; data = data[2:] {
		values = append(values, float64(float16.Frombits(binary.LittleEndian.Uint16(data)).Float32()))
	}
	for ; len(data) > 0; data = data[4:] {
		values = append(values, float64(math.Float32frombits(binary.LittleEndian.Uint32(data))))
	}
	return values
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func throughGGUF(t *testing.T, m *model.Model) llama {
	path := filepath.Join(t.TempDir(), "p.gguf")
	must(WriteGGUF(m, path, "", 0))
	file, data := must(gguf.ParseGGUFFile(path)), must(os.ReadFile(path))
	get := func(name string) []float64 {
		info, _ := file.TensorInfos.Get(name + ".weight")
		stored := data[uint64(file.TensorDataStartOffset)+info.Offset:][:info.Bytes()]
		if info.Type != gguf.GGMLTypeQ8_0 {
			return floats(stored, info.Type == gguf.GGMLTypeF16)
		}
		var values []float64
		for block := range slices.Chunk(stored, 34) {
			scale := floats(block[:2], true)[0]
			for _, b := range block[2:] {
				values = append(values, scale*float64(int8(b)))
			}
		}
		return values
	}
	return llama{
		get("token_embd"), get("blk.0.attn_norm"), get("blk.0.attn_q"), get("blk.0.attn_k"), get("blk.0.attn_v"), get("blk.0.attn_output"),
		get("blk.0.ffn_down"), get("output_norm"), get("output"), true,
	}
}

func throughSafetensors(t *testing.T, m *model.Model) llama {
	dir := t.TempDir()
	if err := WriteFolder(m, dir, 0); err != nil {
		t.Fatal(err)
	}
	file := must(safetensors.Deserialize(must(os.ReadFile(filepath.Join(dir, "model.safetensors")))))
	get := func(name string) []float64 {
		view, _ := file.Tensor(name + ".weight")
		return floats(view.Data(), view.DType() == safetensors.F16)
	}
	const layer = "model.layers.0."
	return llama{
		get("model.embed_tokens"), get(layer + "input_layernorm"), get(layer + "self_attn.q_proj"), get(layer + "self_attn.k_proj"),
		get(layer + "self_attn.v_proj"), get(layer + "self_attn.o_proj"), get(layer + "mlp.down_proj"), get("model.norm"), get("lm_head"), false,
	}
}

func TestTheWrittenWeightsGiveBackRandomIDs(t *testing.T) {
	for name, c := range map[string]struct {
		open   func(*testing.T) *model.Model
		read   func(*testing.T, *model.Model) llama
		tokens int
	}{
		"tiny/gguf":        {func(t *testing.T) *model.Model { return testmodel.Tiny(t) }, throughGGUF, 400},
		"tiny/safetensors": {func(t *testing.T) *model.Model { return testmodel.Tiny(t) }, throughSafetensors, 400},
		"Qwen3/gguf":       {func(t *testing.T) *model.Model { return testmodel.Real(t, "Qwen/Qwen3-0.6B") }, throughGGUF, 60},
	} {
		t.Run(name, func(t *testing.T) {
			m, random := c.open(t), rand.New(rand.NewPCG(1, 2))
			l, want := c.read(t, m), make([]int, c.tokens)
			for i := range want {
				want[i] = random.IntN(m.Vocab().Size())
			}
			const after = "<|im_end|>\n<|im_start|>assistant\n"
			script := must(must(puppet.New(m)).Script(want, len(must(m.Encode("."+after)))))
			got, lead := l.generate(must(m.Encode("<|im_start|>user\nWhen is the tide in?"+script+after)), len(want))
			if !slices.Equal(got, want) || lead < 25 {
				t.Errorf("wrote %v, each at least %.1f logits ahead; want %v", got, lead, want)
			}
			if slices.Min(l.mlpDown) != 0 || slices.Max(l.mlpDown) != 0 {
				t.Error("the MLP, which this test leaves out, adds something")
			}
		})
	}
}
