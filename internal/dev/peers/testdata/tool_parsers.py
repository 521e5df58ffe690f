"""Runs a server's tool parsers without the server. Usage: tool_parsers.py vllm|xgrammar

Prints the names that it has as one JSON line. Then it answers each JSON line of stdin,
{"name", "tools", "markers", "output"}, with {"calls": [[name, arguments]]}, {"tag"} or {"error"}.
"""

import json
import os
import sys

answers = os.fdopen(os.dup(1), "w", buffering=1)
os.dup2(2, 1)  # the libraries log to stdout


def byte_tokenizer(markers):
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers
    from transformers import PreTrainedTokenizerFast

    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    core = Tokenizer(models.BPE({byte: i for i, byte in enumerate(alphabet)}, []))
    core.pre_tokenizer, core.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    core.add_tokens(markers)
    return PreTrainedTokenizerFast(tokenizer_object=core)


def vllm():
    from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
    from vllm.tool_parsers import ToolParserManager

    def answer(q):
        request = ChatCompletionRequest(model="m", messages=[], tools=q["tools"], tool_choice="auto")
        parser = ToolParserManager.get_tool_parser(q["name"])(byte_tokenizer(q["markers"]), request.tools)
        calls = parser.extract_tool_calls(q["output"], request).tool_calls
        return {"calls": [[call.function.name, call.function.arguments] for call in calls]}

    return ToolParserManager.list_registered(), answer


def xgrammar():
    from xgrammar import builtin_structural_tag as builtin

    def answer(q):
        tag = builtin.get_model_structural_tag(q["name"], q["tools"], "auto", "disabled", exclude_special_tokens=False)
        return {"tag": tag.model_dump(mode="json")}

    return list(builtin._structural_tag_registry), answer


names, answer = {"vllm": vllm, "xgrammar": xgrammar}[sys.argv[1]]()
print(json.dumps(sorted(names)), file=answers)
for line in sys.stdin:
    try:
        print(json.dumps(answer(json.loads(line))), file=answers)
    except Exception as error:  # one parser's failure is that parser's answer
        print(json.dumps({"error": f"{type(error).__name__}: {error}"[:200]}), file=answers)
