package puppet

import "math"

// What a model's config must say, whatever the vocabulary.
const (
	HeadSize  = 64
	RopeTheta = 10000
	NormEps   = 1e-6
	Context   = 131072
)

const (
	sharpness = 24 // a position's attention score is this times the sum of cos(θᵢ · its distance from the right one)
	gain      = 64 // so that the copied ID outweighs the current token's embedding
	margin    = 30 // logits that each wrong bit costs, which makes temperature 1 as exact as 0
)

// A Tensor is a matrix stored by rows. A vector has one row.
type Tensor struct {
	Name, GGUFName string
	Rows, Columns  int
	Values         []float32
}

func newTensor(name, ggufName string, rows, columns int) Tensor {
	return Tensor{name + ".weight", ggufName + ".weight", rows, columns, make([]float32, rows*columns)}
}

// Row returns a row's values, for reading or writing.
func (t Tensor) Row(i int) []float32 { return t.Values[i*t.Columns : (i+1)*t.Columns] }

// Heads returns the number of attention heads: one for each row of a script.
func (p *Puppet) Heads() int { return p.rows }

// HiddenSize returns the width of the residual stream. It holds the constant 1,
// then the current token's digit, and then the ID that attention has read.
func (p *Puppet) HiddenSize() int { return (1 + p.digitBits*(1+p.rows) + 31) / 32 * 32 }

// Weights returns the tensors for a vocabulary of a size. RoPE turns the two halves of a
// head against each other in transformers, and neighbouring dimensions in GGUF (interleaved).
func (p *Puppet) Weights(vocabSize int, interleaved bool) []Tensor {
	const layer, digitAt = "model.layers.0.", 1
	hidden, idAt, idBits := p.HiddenSize(), digitAt+p.digitBits, p.rows*p.digitBits

	embedding := newTensor("model.embed_tokens", "token_embd", vocabSize, hidden)
	output := newTensor("lm_head", "output", vocabSize, hidden)
	perBit := float32(margin / 2 / math.Sqrt(float64(hidden)/float64(idBits)))
	for id := range vocabSize {
		embedding.Row(id)[0] = 1
		setBits(embedding.Row(id)[digitAt:idAt], 0, 1)
		setBits(output.Row(id)[idAt:idAt+idBits], id, perBit)
	}
	for digit, word := range p.words {
		setBits(embedding.Row(word.ID)[digitAt:idAt], digit, 1)
	}

	query := newTensor(layer+"self_attn.q_proj", "blk.0.attn_q", p.rows*HeadSize, hidden)
	key := newTensor(layer+"self_attn.k_proj", "blk.0.attn_k", p.rows*HeadSize, hidden)
	value := newTensor(layer+"self_attn.v_proj", "blk.0.attn_v", p.rows*HeadSize, hidden)
	project := newTensor(layer+"self_attn.o_proj", "blk.0.attn_output", hidden, p.rows*HeadSize)
	unit := math.Sqrt(float64(hidden) / float64(idAt)) // every embedding has one length, so RMSNorm multiplies by this
	length := math.Sqrt(sharpness*math.Sqrt(HeadSize)) / unit
	for head := range p.rows {
		back, at := float64((p.rows-head)*p.rowLength-1), head*HeadSize
		for pair := range HeadSize / 2 {
			x, y := at+pair, at+pair+HeadSize/2
			if interleaved {
				x, y = at+2*pair, at+2*pair+1
			}
			sin, cos := math.Sincos(-back * math.Pow(RopeTheta, -2*float64(pair)/HeadSize))
			key.Row(x)[0], query.Row(x)[0], query.Row(y)[0] = float32(length), float32(length*cos), float32(length*sin)
		}
		for bit := range p.digitBits {
			value.Row(at + bit)[digitAt+bit] = float32(1 / unit)
			project.Row(idAt + head*p.digitBits + bit)[at+bit] = gain
		}
	}

	norm := func(name, ggufName string) Tensor {
		t := newTensor(name, ggufName, 1, hidden)
		setBits(t.Values, -1, 1)
		return t
	}
	return []Tensor{
		embedding, norm(layer+"input_layernorm", "blk.0.attn_norm"), query, key, value, project,
		norm(layer+"post_attention_layernorm", "blk.0.ffn_norm"),
		newTensor(layer+"mlp.gate_proj", "blk.0.ffn_gate", hidden, hidden),
		newTensor(layer+"mlp.up_proj", "blk.0.ffn_up", hidden, hidden),
		newTensor(layer+"mlp.down_proj", "blk.0.ffn_down", hidden, hidden),
		norm("model.norm", "output_norm"), output,
	}
}

// setBits writes n's low bits: size for a 1, and -size for a 0.
func setBits(to []float32, n int, size float32) {
	for i := range to {
		to[i] = size * float32(n>>i&1*2-1)
	}
}
