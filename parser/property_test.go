package parser_test

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tokenzero/tokenzero/family"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line may name another
	_ = flag.Set("rapid.checks", "300")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

// autoScene is a family's shipped case "auto", with its completion.
func autoScene(name string) (scene, string) {
	f := shipped()[name]
	c, _ := f.Case("auto")
	return scene{family: name, request: c.Request.Value().String(), prompt: f.Vocab.Decode(c.PromptTail)}, c.Completion
}

func cutInto(text string, sizes []byte) []string {
	var chunks []string
	for i := 0; text != "" && len(sizes) > 0; i++ {
		n := min(int(sizes[i%len(sizes)])%16+1, len(text))
		chunks = append(chunks, text[:n])
		text = text[n:]
	}
	return append(chunks, text)
}

func chunkingChangesNothing(t fataler, p *family.Processor, output string, sizes []byte) {
	for _, finish := range []string{"stop", "length", ""} {
		whole, chunked := parseChunks(t, p, finish, output), parseChunks(t, p, finish, cutInto(output, sizes)...)
		if whole != chunked {
			t.Fatal(fmt.Sprintf("%q, finish %q:\n  whole %s\nchunked %s", output, finish, whole, chunked))
		}
	}
}

func TestAnyChunkingEqualsTheWholeParse(t *testing.T) {
	for _, name := range slices.Sorted(maps.Keys(shipped())) {
		t.Run(name, func(t *testing.T) {
			s, completion := autoScene(name)
			p, v := s.start(t)
			pieces := append(p.Markers().All, v.Text(shipped()[name].StopIDs[0]), "\n", " ", "{", "}", `"`, "\\", "é", "\xf0\x9f", "<", "[", "]", "(", ")", ",", "'", "=")
			rapid.Check(t, func(t *rapid.T) {
				output := completion
				for range rapid.IntRange(0, 4).Draw(t, "edits") {
					from := rapid.IntRange(0, len(output)).Draw(t, "from")
					to := rapid.IntRange(from, len(output)).Draw(t, "to")
					output = output[:from] + rapid.SampledFrom(pieces).Draw(t, "piece") + output[to:]
				}
				chunkingChangesNothing(t, p, output, rapid.SliceOfN(rapid.Byte(), 1, 8).Draw(t, "sizes"))
			})
		})
	}
}

func TestTruncationNeitherLosesNorInventsACall(t *testing.T) {
	for name, f := range shipped() {
		s, _ := autoScene(name)
		p, _ := s.start(t)
		c, _ := f.Case("auto")
		parse := func(ids []int) (calls []string, content string) {
			reader := p.NewParser()
			reader.Feed(ids...)
			reader.Finish("length")
			for _, call := range reader.Message().ToolCalls {
				calls = append(calls, call.Name+call.Arguments)
			}
			return calls, reader.Message().ContentText()
		}
		all, _ := parse(c.IDs)
		if len(all) != len(c.Message.ToolCalls) {
			t.Errorf("%s: the whole output has the calls %q", name, all)
		}
		had := 0
		for n := range c.IDs {
			calls, content := parse(c.IDs[:n])
			if len(calls) < had || !slices.Equal(calls, all[:len(calls)]) {
				t.Errorf("%s: after %d tokens the calls are %q", name, n, calls)
			}
			had = len(calls)
			if strings.Contains(content, "Cork") {
				t.Errorf("%s: after %d tokens the content is %q", name, n, content)
			}
		}
	}
}

// FuzzChunking takes every family that has shipped cases.
func FuzzChunking(f *testing.F) {
	var processors []*family.Processor
	for i, name := range slices.Sorted(maps.Keys(shipped())) {
		s, completion := autoScene(name)
		p, _ := s.start(f)
		processors = append(processors, p)
		f.Add(uint8(i), completion, []byte{0, 6})
	}
	f.Fuzz(func(t *testing.T, which uint8, output string, sizes []byte) {
		chunkingChangesNothing(t, processors[int(which)%len(processors)], output, sizes)
	})
}

// BenchmarkLongArgument shows that time is linear: MB/s stays level as the argument grows.
func BenchmarkLongArgument(b *testing.B) {
	for _, name := range []string{"qwen3", "qwen3_5", "deepseek_v4", "gemma4", "k2_horizon", "gpt_oss", "hf"} {
		for _, size := range []int{100_000, 1_000_000} {
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				s, completion := autoScene(name)
				p, _ := s.start(b)
				chunks := cutInto(strings.Replace(completion, "Cork", strings.Repeat("a <b> c\\t ", size/10), 1), []byte{3})
				b.SetBytes(int64(size))
				for b.Loop() {
					reader := p.NewParser()
					for _, chunk := range chunks {
						reader.FeedText(chunk)
					}
					reader.Finish("stop")
					if len(reader.Message().ToolCalls[0].Arguments) < size {
						b.Fatal("the argument was lost")
					}
				}
			})
		}
	}
}
