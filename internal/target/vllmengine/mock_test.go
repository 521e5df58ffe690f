package vllmengine

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/go-zeromq/zmq4"
	"github.com/vmihailenco/msgpack/v5"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/testmodel"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
	"github.com/tokenzero/tokenzero/model"
)

// mock is the least of a vLLM front end: the three sockets, and a chat route
// that streams each output's IDs. The real ones are in internal/dev/peers.
type mock struct {
	t     *testing.T
	model *model.Model

	merges     bool               // it joins the outputs of one message, as Python joins what is queued
	hidesIDs   bool               // it ignores return_token_ids
	invitation any                // replaces its answer to HELLO
	edit       func(fields []any) // changes each request
	frame      []byte             // follows each request

	control, input, output zmq4.Socket
	url                    string
	ready                  sync.Once
	streams                sync.Map   // a request's ID → chan []engineOutput
	utilities              chan []any // the answers to utility calls
}

type engineOutput struct {
	_msgpack                struct{} `msgpack:",as_array"` //nolint:unused // the library reads its tag
	ID                      string
	IDs                     []int
	Logprobs, Prompt, Pools any
	Finish, StopReason      *int
}

const (
	mockEOS  = 1
	mockStop = 2
)

var engineIdentity = []byte{0, 0}

// open starts the front end, and joins it.
func (m *mock) open(t *testing.T) (*FrontEnd, error) {
	m.t, m.model, m.utilities = t, testmodel.Tiny(t), make(chan []any, 1)
	m.control, m.input, m.output = m.bind(zmq4.NewRouter), m.bind(zmq4.NewRouter), m.bind(zmq4.NewPull)
	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	m.url = server.URL
	go m.run()
	f, err := Open(t.Context(), m.model, m.control.Addr().String(), frontend.HTTPOptions{URL: m.url, Timeout: 20 * time.Second})
	if err == nil {
		t.Cleanup(f.Close)
	}
	return f, err
}

func (m *mock) mustOpen(t *testing.T) *FrontEnd {
	f, err := m.open(t)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func (m *mock) bind(open func(context.Context, ...zmq4.Option) zmq4.Socket) zmq4.Socket {
	socket := open(context.Background(), zmq4.WithLogger(log.New(io.Discard, "", 0)))
	if err := socket.Listen("tcp://127.0.0.1:0"); err != nil {
		m.t.Fatal(err)
	}
	m.t.Cleanup(func() { _ = socket.Close() })
	return socket
}

func pack(v any) []byte {
	data, err := msgpack.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}

func (m *mock) run() {
	if _, err := m.control.Recv(); err != nil {
		return
	}
	if m.invitation == nil {
		m.invitation = map[string]any{"addresses": map[string]any{
			"inputs": []string{"tcp://" + m.input.Addr().String()}, "outputs": []string{"tcp://" + m.output.Addr().String()},
		}}
	}
	_ = m.control.Send(zmq4.NewMsgFrom(engineIdentity, pack(m.invitation)))
	for {
		message, err := m.output.Recv()
		var parts []msgpack.RawMessage
		var outputs []engineOutput
		if err != nil || msgpack.Unmarshal(message.Bytes(), &parts) != nil || msgpack.Unmarshal(parts[1], &outputs) != nil {
			return
		}
		if len(outputs) == 0 {
			var answer []any
			_ = msgpack.Unmarshal(parts[4], &answer)
			m.utilities <- answer
		} else if stream, ok := m.streams.Load(outputs[0].ID); ok {
			stream.(chan []engineOutput) <- outputs
		}
	}
}

func (m *mock) tell(kind string, frames ...[]byte) {
	m.ready.Do(func() { _, _ = m.input.Recv() })
	_ = m.input.Send(zmq4.NewMsgFrom(slices.Concat([][]byte{engineIdentity, []byte(kind)}, frames)...))
}

// idBytes returns a prompt's data.
func idBytes(ids ...int) (data []byte) {
	for _, id := range ids {
		data = binary.LittleEndian.AppendUint32(data, uint32(id))
	}
	return data
}

func (m *mock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/v1/models" {
		fmt.Fprint(w, `{"data": [{"id": "m", "root": "/models/m", "owned_by": "vllm-frontend-rs"}]}`)
		return
	} else if r.URL.Path != openai.ChatRoute {
		http.NotFound(w, r)
		return
	}
	data, _ := io.ReadAll(r.Body)
	limit, _ := chat.MustParse(string(data)).Get("max_tokens").Int()
	id, stream := "chatcmpl-"+r.Header.Get("X-Request-Id")+"-0a1b", make(chan []engineOutput, 100)
	m.streams.Store(id, stream)
	fields := make([]any, 23)
	fields[fieldID], fields[fieldClient] = id, 0
	fields[fieldPrompt] = []any{"uint32", []int{2}, msgpack.RawMessage(append([]byte{0xd7, 3}, idBytes(7, 300)...))}
	fields[fieldSampling] = map[string]any{"max_tokens": limit, "_eos_token_id": mockEOS, "stop_token_ids": []int{mockStop}}
	if m.edit != nil {
		m.edit(fields)
	}
	m.tell(addRequest, pack(fields), m.frame)
	for {
		select {
		case outputs := <-stream:
			if m.writeEvents(w, outputs) {
				return
			}
		case <-r.Context().Done():
			m.tell(abortRequests, pack([]string{id}))
			return
		}
	}
}

func (m *mock) writeEvents(w http.ResponseWriter, outputs []engineOutput) (finished bool) {
	for len(outputs) > 1 && m.merges {
		outputs[1].IDs, outputs = slices.Concat(outputs[0].IDs, outputs[1].IDs), outputs[1:]
	}
	for _, o := range outputs {
		choice := chat.Object().With("delta", chat.Object().With("content", chat.String(fmt.Sprint(o.IDs))))
		if !m.hidesIDs {
			choice = choice.With("token_ids", chat.ArrayOf(o.IDs, chat.Int))
		}
		finished = o.Finish != nil
		if finished {
			choice = choice.With("finish_reason", chat.String([]string{"stop", "length", "abort"}[*o.Finish]))
		}
		if o.StopReason != nil {
			choice = choice.With("stop_reason", chat.Int(*o.StopReason))
		}
		fmt.Fprintf(w, "data: %s\n\n", chat.Object().With("choices", chat.Array(choice)))
	}
	_ = http.NewResponseController(w).Flush()
	return finished
}
