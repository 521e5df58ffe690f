"""The job of vLLM's grammar replay, done with transformers and XGrammar's Python package.

Usage: replay.py MODELS_FOLDER CASE_FILE...
"""

import base64
import json
import sys
from pathlib import Path

import xgrammar
from transformers import AutoTokenizer

HAN = r"\p{Han}"
UPPER = rf"[\p{{Lu}}\p{{Lt}}\p{{Lm}}\p{{Lo}}\p{{M}}&&[^{HAN}]]"
LOWER = rf"[\p{{Ll}}\p{{Lm}}\p{{Lo}}\p{{M}}&&[^{HAN}]]"
SUFFIX = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
KIMI_PATTERN = "|".join([
    rf"[{HAN}]+",
    rf"[^\r\n\p{{L}}\p{{N}}]?{UPPER}*{LOWER}+{SUFFIX}",
    rf"[^\r\n\p{{L}}\p{{N}}]?{UPPER}+{LOWER}*{SUFFIX}",
    r"\p{N}{1,3}", r" ?[^\s\p{L}\p{N}]+[\r\n]*", r"\s*[\r\n]+", r"\s+(?!\S)", r"\s+",
])


def load_tiktoken(folder, size):
    """Kimi's tokenizer, without the remote code through which transformers would load it."""
    import tiktoken

    lines = (folder / "tiktoken.model").read_text().splitlines()
    ranks = {base64.b64decode(token): int(rank) for token, rank in map(str.split, lines)}
    config = json.loads((folder / "tokenizer_config.json").read_text())
    added = {entry["content"]: int(i) for i, entry in config["added_tokens_decoder"].items()}
    encoding = tiktoken.Encoding("kimi", pat_str=KIMI_PATTERN, mergeable_ranks=ranks, special_tokens=added)
    tokens = [b""] * size
    for token, i in [*ranks.items(), *((text.encode(), i) for text, i in added.items())]:
        tokens[i] = token
    return lambda text: encoding.encode(text, allowed_special="all"), xgrammar.TokenizerInfo(tokens, vocab_size=size)


def load(folder, size):
    if (folder / "tiktoken.model").exists():
        return load_tiktoken(folder, size)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    info = xgrammar.TokenizerInfo.from_huggingface(tokenizer, vocab_size=size)
    return lambda text: tokenizer.encode(text, add_special_tokens=False), info


def replay(models, path):
    file = json.loads(Path(path).read_text())
    encode, info = load(Path(models) / file["model_id"], file["vocab_size"])
    compiler = xgrammar.GrammarCompiler(info)
    mask = xgrammar.allocate_token_bitmask(1, file["vocab_size"])
    for name, case in file["cases"].items():
        ids = case["generation_token_ids"]
        assert encode(case["completion"]) == ids[:-1], f"{path} {name}: drift"
        compiled = compiler.compile_structural_tag(json.dumps({"type": "structural_tag", "format": case["grammar"]["format"]}))
        if case["grammar"]["coverage"] != "from_token_zero":
            continue
        matcher = xgrammar.GrammarMatcher(compiled, override_stop_tokens=file["all_stop_token_ids"])
        for index, token in enumerate(ids):
            matcher.fill_next_token_bitmask(mask)
            in_mask = int(mask[0, token // 32]) >> (token % 32) & 1
            assert in_mask and matcher.accept_token(token), f"{path} {name}: token {index} is rejected"
        assert matcher.is_terminated(), f"{path} {name}: not terminated"
    return len(file["cases"])


if __name__ == "__main__":
    print(sum(replay(sys.argv[1], path) for path in sys.argv[2:]), "passed")
