#!/usr/bin/env python3
"""A parser for Qwen3's format, behind tokenzero's adapter protocol.

Replace parse() with a call to your own code, and keep the rest.
"""

import json
import re
import sys

REASONING = re.compile(r"\s*<think>\n?(.*?)(?:\n?</think>\n*|\Z)", re.S)
OPEN, CLOSE = re.compile(r"\n?<tool_call>\s*"), re.compile(r"\s*</tool_call>")


def parse(text, request, cut_off):
    reasoning, content, calls = None, "", []
    if block := REASONING.match(text):
        reasoning, text = block[1], text[block.end() :]
        # A model may write its call without closing its reasoning.
        if "</think>" not in block[0] and not cut_off and (opened := OPEN.search(reasoning)):
            rest = parse(reasoning[opened.start() :], request, cut_off)
            if rest["tool_calls"]:
                reasoning, text = reasoning[: opened.start()], reasoning[opened.start() :]
    while request.get("tools") and request.get("tool_choice") != "none" and (opened := OPEN.search(text)):
        try:  # Read the JSON first: a string in it may hold the closing marker.
            call, end = json.JSONDecoder().raw_decode(text, opened.end())
            end = CLOSE.match(text, end).end()
            calls.append({"function": {"name": call["name"], "arguments": json.dumps(call["arguments"])}})
        except (ValueError, AttributeError, KeyError, TypeError):
            if cut_off:  # Half a call is dropped. Anything else that is no call stays content.
                text = text[: opened.start()]
            break
        content, text = content + text[: opened.start()], text[end:]
    if request.get("include_reasoning") is False:
        reasoning = None
    if request.get("parallel_tool_calls") is False:
        calls = calls[:1]
    return {"reasoning": reasoning, "content": content + text, "tool_calls": calls}


def answer(question):
    if question["op"] == "hello":
        return {"ops": ["derender"]}
    if question["op"] == "derender":
        # The prompt may have opened the reasoning already.
        _, _, turn = question["prompt"].rpartition("<|im_start|>assistant\n")
        opened = "<think>" in turn and "</think>" not in turn
        text = "<think>" * opened + question["text"]
        return {"message": parse(text, question["request"], question["finish_reason"] == "length")}
    return {"unsupported": question["op"]}


for line in sys.stdin.buffer:
    print(json.dumps(answer(json.loads(line))), flush=True)
