package vllmengine

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"slices"

	"github.com/samber/lo"
	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
)

// Version is the release of vLLM whose engine protocol this package speaks.
const Version = "0.35.0"

// maxModelLen is the context length that the front end is told of.
const maxModelLen = 1 << 18

// The first frame of a message from the front end.
const (
	addRequest    = "\x00"
	abortRequests = "\x01"
	callUtility   = "\x03"
)

// The places of a request's fields in its array, which may be shorter or longer.
const (
	fieldID, fieldPrompt, fieldSampling = 0, 1, 3
	fieldClient                         = 11
	fieldReasoningEnded                 = 17
	fieldReasoningArguments             = 18
)

// finishCodes are the engine's numbers for the finish reasons.
var finishCodes = map[string]int{"stop": 0, "length": 1, "abort": 2}

func greeting(status string) map[string]any {
	return map[string]any{"status": status, "local": false, "headless": true}
}

// readiness describes an engine of one device. vllm-rs exits if any of these is missing.
var readiness = map[string]any{
	"max_model_len": maxModelLen, "num_gpu_blocks": 0, "block_size": 16, "dp_stats_address": nil, "dtype": "bfloat16",
	"vllm_version": Version, "instance_id": "tokenzero", "supports_lora": false, "max_loras": 0,
	"world_size": 1, "data_parallel_size": 1, "tensor_parallel_size": 1, "pipeline_parallel_size": 1,
	"decode_context_parallel_size": 1, "data_parallel_rank": 0, "max_num_seqs": 256, "max_num_batched_tokens": 8192,
}

// invitation is the front end's answer to HELLO: a pair of sockets for each of its API servers.
type invitation struct {
	Addresses struct {
		Inputs  []string `msgpack:"inputs"`
		Outputs []string `msgpack:"outputs"`
	} `msgpack:"addresses"`
}

// request is a generation that the front end asks for.
type request struct {
	id        string
	client    int        // the API server that takes the outputs
	rendered  chat.Value // in the shape of the render route's answer
	maxTokens int
	stopIDs   []int
	eosID     int
}

// decodeRequest reads the frames that follow the type of a message.
func decodeRequest(frames [][]byte) (r request, err error) {
	var fields []msgpack.RawMessage
	if err := msgpack.Unmarshal(frames[0], &fields); err != nil || len(fields) <= fieldSampling {
		return r, errors.New("a request is not an array of an ID, a prompt, features and sampling parameters")
	}
	field := func(i int) (v chat.Value) {
		if i < len(fields) && len(fields[i]) > 0 && err == nil {
			v, err = decodeValue(msgpack.NewDecoder(bytes.NewReader(fields[i])))
		}
		return v
	}
	sampling := field(fieldSampling)
	r.id = field(fieldID).Text()
	r.client, _ = field(fieldClient).Int()
	r.rendered = chat.Object().With("sampling_params", sampling).
		With("reasoning_ended", field(fieldReasoningEnded)).
		With("reasoning_parser_kwargs", field(fieldReasoningArguments))
	if err != nil || r.id == "" || sampling.Kind() != chat.KindObject {
		return r, cmp.Or(err, errors.New("a request lacks its ID, or its sampling parameters are not a map"))
	}
	promptIDs, promptErr := decodePrompt(fields[fieldPrompt], frames)
	r.rendered = r.rendered.With("token_ids", chat.ArrayOf(promptIDs, chat.Int))
	r.maxTokens, _ = sampling.Get("max_tokens").Int()
	r.maxTokens = cmp.Or(r.maxTokens, 16) // Python leaves out a default
	r.stopIDs, err = openai.TokenIDs(sampling, "stop_token_ids")
	if id, ok := sampling.Get("_eos_token_id").Int(); ok {
		r.eosID, r.stopIDs = id, lo.Union([]int{id}, r.stopIDs)
	}
	return r, cmp.Or(promptErr, err)
}

// decodePrompt reads [dtype, shape, data], where data holds 32-bit IDs or is the number of the frame that does.
// Older releases send a plain list of IDs.
func decodePrompt(raw msgpack.RawMessage, frames [][]byte) ([]int, error) {
	var plain []int
	if msgpack.Unmarshal(raw, &plain) == nil && len(plain) > 0 {
		return plain, nil
	}
	var array []msgpack.RawMessage
	var dtype string
	if msgpack.Unmarshal(raw, &array) != nil || len(array) != 3 || msgpack.Unmarshal(array[0], &dtype) != nil ||
		!slices.Contains([]string{"uint32", "int32", "<u4", "<i4"}, dtype) {
		return nil, errors.New("a prompt is not an array of 32-bit token IDs")
	}
	var data []byte
	var frame int
	if _, size, err := msgpack.NewDecoder(bytes.NewReader(array[2])).DecodeExtHeader(); err == nil {
		data = array[2][len(array[2])-size:]
	} else if msgpack.Unmarshal(array[2], &frame) == nil && frame > 0 && frame < len(frames) {
		data = frames[frame]
	} else {
		return nil, errors.New("a prompt's data is neither in the request nor in a frame of its own")
	}
	ids := make([]int, len(data)/4)
	for i := range ids {
		ids[i] = int(binary.LittleEndian.Uint32(data[4*i:]))
	}
	return ids, nil
}

// decodeValue reads msgpack as JSON. It keeps the order of a map, which decides that of a schema's properties.
func decodeValue(d *msgpack.Decoder) (chat.Value, error) {
	code, err := d.PeekCode()
	switch {
	case err != nil:
		return chat.Value{}, err
	case msgpcode.IsString(code):
		text, err := d.DecodeString()
		return chat.String(text), err
	case msgpcode.IsExt(code): // a tensor or a pickle, which no check reads
		return chat.Null(), d.Skip()
	case msgpcode.IsFixedArray(code) || code == msgpcode.Array16 || code == msgpcode.Array32:
		n, err := d.DecodeArrayLen()
		items, itemErr := decodeValues(d, n)
		return chat.Array(items...), cmp.Or(err, itemErr)
	case msgpcode.IsFixedMap(code) || code == msgpcode.Map16 || code == msgpcode.Map32:
		n, err := d.DecodeMapLen()
		items, itemErr := decodeValues(d, 2*n)
		var members []chat.Member
		for i := 0; i+1 < len(items); i += 2 {
			key := items[i].Text()
			if items[i].Kind() != chat.KindString { // logit_bias has numbers for keys
				key = items[i].String()
			}
			members = append(members, chat.Member{Key: key, Value: items[i+1]})
		}
		return chat.Object(members...), cmp.Or(err, itemErr)
	}
	scalar, err := d.DecodeInterfaceLoose()
	text, jsonErr := json.Marshal(scalar)
	if err = cmp.Or(err, jsonErr); err != nil {
		return chat.Value{}, err
	}
	return chat.Parse(text)
}

func decodeValues(d *msgpack.Decoder, n int) (items []chat.Value, err error) {
	for range n {
		item, err := decodeValue(d)
		if err != nil {
			return items, err
		}
		items = append(items, item)
	}
	return items, nil
}

// outputs returns the message that gives a request its next chunks, as [sender] describes them.
func (r request) outputs(chunks [][]int, finishReason string) []any {
	var outputs []any
	var finished []string
	for i, ids := range chunks {
		var finish, stopReason any
		if i == len(chunks)-1 && finishReason != "" {
			finish, finished = finishCodes[finishReason], []string{r.id}
			if finishReason == "stop" && ids[len(ids)-1] != r.eosID {
				stopReason = ids[len(ids)-1]
			}
		}
		outputs = append(outputs, []any{r.id, append([]int{}, ids...), nil, nil, nil, finish, stopReason})
	}
	return []any{0, outputs, nil, 0.0, nil, finished}
}

// answerUtility answers [client, call ID, method, arguments]. Python makes such calls before it serves, and waits for
// each.
func answerUtility(frame []byte) (client int, answer []any, err error) {
	var call []msgpack.RawMessage
	var method string
	if msgpack.Unmarshal(frame, &call) != nil || len(call) < 3 || msgpack.Unmarshal(call[0], &client) != nil ||
		msgpack.Unmarshal(call[2], &method) != nil {
		return 0, nil, errors.New("a utility call is not an array of a client, an ID and a method")
	}
	var result any
	if method == "get_supported_tasks" {
		result = []string{"generate"}
	}
	return client, []any{0, []any{}, nil, 0.0, []any{call[1], nil, []any{nil, result}}}, nil
}
