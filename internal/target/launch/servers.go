package launch

import (
	"regexp"
	"strings"
	"sync"
)

// A way is what stands in for the user's model.
type way int

const (
	ggufPuppet   way = iota
	folderPuppet     // in the hub's layout
	ourEngine        // behind vLLM's front end
	renderRoutes     // nothing: the server needs no model
)

// A kind is a server that we know. In args and env, {model}, {name}, {type}, {port}, {handshake} and {state}
// stand for the puppet, the served name, its model_type, two free ports and a temporary folder.
type kind struct {
	name     string
	programs []string // the words that start it; the first is the one that we print
	way      way
	port     int  // its usual one
	oneCore  bool // a puppet keeps it busy on one core, so a copy of it runs on each

	// These flags of the user's name something. Without modelFlags, the word after the program is the model.
	modelFlags, tokenizerFlags, templateFlags []string
	// dropped matches the names of flags for hardware, weights, speed, logs and the network. Every other flag is
	// kept, since one that we do not know may bear on parsing. So is one that is about parsing.
	dropped func(name string) bool
	// variables begins the names of the server's own settings in the environment.
	variables string

	args, env string // ours, which replace the user's of the same name
	ready     string // the route that answers once it serves

	versionRoute, versionKey string // without a route, the program is asked with --version
	cures                    []cure
}

// names matches patterns, which are parted by whitespace, with the whole name of a flag without its dashes.
// They are compiled on first use, or every command would start slower.
func names(patterns string) func(name string) bool {
	compiled := sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(no-)?(` + strings.Join(strings.Fields(patterns), "|") + `)$`)
	})
	return func(name string) bool { return compiled().MatchString(name) }
}

var aboutParsing = names(`.*(parser|template|reasoning|thinking|grammar|structured|guided|constrained|strict-level).*`)

var llamaCpp = &kind{
	name: "llama.cpp", programs: []string{"llama-server"}, way: ggufPuppet, port: 8080, oneCore: true,
	modelFlags: []string{"-m", "--model"}, templateFlags: []string{"--chat-template-file", "--chat-template"},
	dropped: names(`m model mu model-url dr docker-repo hf[frtvd]* hf-.* a alias tags models-.* .*-default fim-.*
		mmu? mmproj.* image-.* mv model-vocoder ngld? (n-)?gpu-layers.* devd? device.* sm split-mode ts tensor-split
		mg main-gpu otd? override-tensor.* n?cmoed? (n-)?cpu-.* fit.* fa flash-attn n?kvo (kv|op)-offload kvu
		kv-unified rpc numa mlock mmap n?dio direct-io nr repack tb?d? threads.* Cr?b?d? prio.* poll.* c ctx-.* u?b
		u?batch-size np parallel ct[kv]d? cache-(type.*|ram|reuse) cram swa-.* rope-.* yarn-.* lora.* control-vector.*
		spec-.* draft.* md model-draft lc[sd] lookup-cache.* bs backend-sampling .*-penalty dry-.* xtc-.* mirostat.*
		dynatemp-.* adaptive-.* lv verbos.* log-.* api-.* ssl-.* reuse-port (media-|slot-save-)?path tools (web)?ui.*
		sleep-idle-seconds`),
	variables: "LLAMA_",
	// With -v, each answer shows the grammar and the model's raw text.
	args:  "-m {model} --alias {name} --host 127.0.0.1 --port {port} -c 65536 -np 2 -t 1 -ngl 0 --poll 0 --offline -v",
	ready: "/health", versionRoute: "/props", versionKey: "build_info",
	cures: []cure{
		{with: "--reasoning-format none", causes: reasoningUnparsed},
		{with: "--skip-chat-parsing", causes: "call-lost"},
	},
}

var ollama = &kind{
	name: "Ollama", programs: []string{"ollama serve", "ollama start", "ollama run"}, way: ggufPuppet, port: 11434,
	dropped: names(`.*`), variables: "OLLAMA_",
	env: "OLLAMA_HOST=127.0.0.1:{port} OLLAMA_MODELS={state}/models OLLAMA_NO_CLOUD=1 OLLAMA_KEEP_ALIVE=-1 " +
		"HOME={state} CUDA_VISIBLE_DEVICES=-1",
	ready: "/api/version", versionRoute: "/api/version", versionKey: "version",
}

// pythonDropped is what SGLang and vLLM share.
const pythonDropped = `model(-path)? tokenizer(-path)? .*revision served-model-name
	(.*-)?(port|host|addr|address) uds grpc.* .*api-key hf-token ssl-.* .*root-path tool-server
	(.*-)?(log|logs|logging)(-.*)? .*(otlp|trace|metrics|profil).*
	.*(parallel|gpu|cuda|device|numa|nccl|all-?reduce|memory|offload|dtype|quant|kv-).*
	.*(compil|eager|speculative|spec-|lora|mamba).*
	.*(attention|attn|moe|expert|eplb|prefill|schedul|kernel|flashinfer|deepep|gemm|disaggregation|distributed).*
	(tp|pp|dp|ep|cp|dcp|pcp|dp[a-z]|q|cc|sc|ac|asc|O\d?)(-size)? nnodes node-rank download-dir load-format
	model-loader.* safetensors.* (.*-)?mm-.* rope-.* block-size page-size `

var sgLang = &kind{
	name: "SGLang", programs: []string{"-m sglang.launch_server", "sglang serve"}, way: folderPuppet, port: 30000,
	modelFlags: []string{"--model-path", "--model"}, tokenizerFlags: []string{"--tokenizer-path"},
	templateFlags: []string{"--chat-template"},
	dropped: names(pythonDropped + `mem-.* context-length max-(running|total|queued).*
		.*(radix|hicache|hierarchical).* .*-backend model-impl
		enable-(multimodal|mixed-chunk|.*overlap|dp-.*|symm-mem) dist-.* warmups .*torchao.* swa-.* crash-dump-folder
		file-storage-path`),
	variables: "SGLANG_",
	args: "--model-path {model} --served-model-name {name} --host 127.0.0.1 --port {port} --device cpu " +
		"--dtype bfloat16 --skip-server-warmup --max-total-tokens 65536 --disable-radix-cache --sleep-on-idle " +
		`--json-model-override-args {"model_type":"{type}"}`,
	// Without the file, PyTorch's rendezvous listens on every interface.
	env: "SGLANG_HOST_IP=127.0.0.1 GLOO_SOCKET_IFNAME=lo SGLANG_DISTRIBUTED_INIT_METHOD_OVERRIDE=file://{state}/meet " +
		"CUDA_VISIBLE_DEVICES= OMP_NUM_THREADS=1 HF_HUB_OFFLINE=1 VLLM_NO_USAGE_STATS=1",
	ready: "/health", versionRoute: "/get_server_info", versionKey: "version",
}

const (
	vllmListens = "{model} --served-model-name {name} --host 127.0.0.1 --port {port}"
	vllmWaits   = " --language-model-only --data-parallel-size 1 --data-parallel-size-local 0 " +
		"--data-parallel-address 127.0.0.1 --data-parallel-rpc-port {handshake}"
)

// vllm returns one of vLLM's four servers, which take the same flags.
func vllm(name, program string, w way, args string) *kind {
	k := &kind{
		name: name, programs: []string{program}, way: w, port: 8000,
		tokenizerFlags: []string{"--tokenizer"}, templateFlags: []string{"--chat-template"},
		dropped: names(pythonDropped + `max-(model-len|num-.*) swap-space .*prefix-cach.* api-server-count headless
		python remote-generation-url enable-(sleep-mode|dbo|elastic-ep) .*all2all.* worker-.* optimization-level
		performance-mode additional-config`),
		variables: "VLLM_", args: vllmListens + args, ready: "/health",
		cures: []cure{
			{with: "--tool-call-parser none", causes: "call-lost request-refused"},
			{with: "--reasoning-parser none", causes: reasoningUnparsed},
		},
	}
	if name == "vLLM" {
		k.versionRoute, k.versionKey = "/version", "version"
		k.cures = []cure{{without: "--reasoning-parser", causes: reasoningUnparsed}}
		k.env = "VLLM_HOST_IP=127.0.0.1 VLLM_TARGET_DEVICE=cpu CUDA_VISIBLE_DEVICES= " +
			"VLLM_NO_USAGE_STATS=1 HF_HUB_OFFLINE=1"
	}
	return k
}

// kinds is the one table of servers.
var kinds = []*kind{
	llamaCpp, ollama, sgLang,
	vllm("vLLM", "vllm serve", ourEngine, vllmWaits),
	vllm("vLLM", "vllm launch render", renderRoutes, ""),
	vllm("vllm-rs", "vllm-rs serve", ourEngine, vllmWaits),
	vllm("vllm-rs", "vllm-rs render", renderRoutes, " --language-model-only"),
}

// Programs returns the words by which each server is known, such as "vllm serve".
func Programs() (all []string) {
	for _, k := range kinds {
		all = append(all, k.programs...)
	}
	return all
}

// A cure is a flag that was seen to mend faults: by leaving out the one that the command is run
// with, or by adding the one that it is run without.
type cure struct{ with, without, causes string }

const reasoningUnparsed = "content-added content-changed reasoning-lost"
