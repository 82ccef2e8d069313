#!/usr/bin/env python3
"""Checks what replies cost against genai-prices for Python, on the data of the Rust crate.

Both read the same reply, so the reading of its counts is checked too. Give it the path of the `costs` binary.
"""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from genai_prices.data_snapshot import DataSnapshot
from genai_prices.types import _providers_from_raw

Json = dict[str, Any]
# Each prefix, with its provider in the list and the name of its protocol there.
SELLERS = {
    "openai": ("openai", "responses"),
    "openai-chat": ("openai", "chat"),
    "azure": ("azure", "responses"),
    "anthropic": ("anthropic", "default"),
    "google": ("google", "default"),
    "vertex": ("google", "default"),
    "bedrock": ("aws", "default"),
    "xai": ("x-ai", "chat"),
    "deepseek": ("deepseek", "chat"),
    "openrouter": ("openrouter", "chat"),
}
# Fresh, read from the cache, written to it, and generated. The last is past the tier for long prompts.
COUNTS = [(1234, 0, 0, 567), (1234, 5000, 700, 567), (300_001, 20_000, 0, 4321)]
# A cost is kept in whole billionths of a dollar.
TOLERANCE = 1e-9


def reply(prefix: str, flavor: str, model: str, counts: tuple[int, int, int, int]) -> Json:
    fresh, read, written, output = counts
    details = {"cached_tokens": read, "cache_write_tokens": written}
    if prefix == "bedrock":
        usage = {"cacheReadInputTokens": read, "cacheWriteInputTokens": written}
        usage |= {"inputTokens": fresh, "outputTokens": output}
        return {"model": model, "output": {}, "stopReason": "end_turn", "usage": usage}
    if flavor == "anthropic" or prefix == "anthropic":
        usage = {"cache_read_input_tokens": read, "cache_creation_input_tokens": written}
        by_time = {"ephemeral_1h_input_tokens": written // 2, "ephemeral_5m_input_tokens": written - written // 2}
        usage |= {"input_tokens": fresh, "output_tokens": output}
        return {"model": model, "content": [], "usage": usage | {"cache_creation": by_time}}
    if prefix in ("google", "vertex"):
        usage = {"promptTokenCount": fresh + read, "cachedContentTokenCount": read}
        usage |= {"candidatesTokenCount": output, "thoughtsTokenCount": 89}
        audio = {
            "promptTokensDetails": [{"modality": "AUDIO", "tokenCount": written}],
            "cacheTokensDetails": [{"modality": "AUDIO", "tokenCount": written // 2}],
        }
        return {"modelVersion": model, "usageMetadata": usage | audio}
    tier = {"service_tier": "flex"} if written and prefix.startswith("openai") else {}
    if flavor == "responses":
        usage = {"input_tokens": fresh + read + written, "output_tokens": output}
        return {"model": model, "output": [], "usage": usage | {"input_tokens_details": details}} | tier
    usage = {"prompt_tokens": fresh + read + written, "completion_tokens": output}
    return {"model": model, "choices": [{}], "usage": usage | {"prompt_tokens_details": details}} | tier


def cases(prices: DataSnapshot) -> Iterator[tuple[Json, float | None]]:
    for prefix, (seller, usual_flavor) in SELLERS.items():
        listed = prices.find_provider(None, "openai" if seller == "azure" else seller, None).models
        for name in [model.id for model in listed] + ["gpt-of-tomorrow"]:
            model = name.replace("regional.", "us.")
            is_claude = seller == "google" and model.startswith("claude")
            # Only GPT counts as OpenAI's at another server, and Google has Claude only on Vertex.
            is_gpt = model.startswith(("gpt-", "o1", "o3", "o4")) and "oss" not in model
            if (seller == "openai" and not is_gpt) or (is_claude and prefix == "google"):
                continue
            flavor = "anthropic" if is_claude else usual_flavor
            for counts in COUNTS:
                body = reply(prefix, flavor, model, counts)
                yield {"model": f"{prefix}:{model}", "reply": body}, python_cost(prices, seller, flavor, body)


def python_cost(prices: DataSnapshot, seller: str, flavor: str, body: Json) -> float | None:
    context = {"service_tier": body["service_tier"]} if "service_tier" in body else None
    try:
        model, usage = prices.find_provider(None, seller, None).extract_usage(body, api_flavor=flavor)
        return float(prices.calc(usage, str(model), seller, None, None, context).total_price)
    except LookupError:
        return None


def crate_prices() -> DataSnapshot:
    packages = json.loads(subprocess.check_output(["cargo", "metadata", "--format-version=1"]))["packages"]
    manifest = next(package["manifest_path"] for package in packages if package["name"] == "genai-prices")
    data = json.loads(Path(manifest).with_name("data").joinpath("prices.json").read_text())
    return DataSnapshot(_providers_from_raw(data), from_auto_update=False)


def main() -> int:
    expected = list(cases(crate_prices()))
    lines = "".join(json.dumps(case) + "\n" for case, _ in expected)
    costs = subprocess.check_output(sys.argv[1], input=lines, text=True).splitlines()
    failed = 0
    for (case, theirs), ours in zip(expected, map(json.loads, costs), strict=True):
        if (ours is None) != (theirs is None) or abs((ours or 0) - (theirs or 0)) > TOLERANCE:
            print(f"{ours} in place of {theirs}: {json.dumps(case)}")
            failed += 1
    priced = {case["model"] for case, cost in expected if cost}
    print(f"prices: {len(expected) - failed} replies agree, {failed} differ; {len(priced)} models have a price")
    return int(failed > 0 or not priced)


if __name__ == "__main__":
    sys.exit(main())
