"""Writes into reference.json the logits that transformers gives for each tiny model there.

Needs torch and transformers. The weights and the tokens are those of tiny.rs and network.rs.
"""

import json
from pathlib import Path

import torch
from transformers import AutoConfig, AutoModelForCausalLM


def weights(name, count):
    state = sum(index * byte for index, byte in enumerate(name.encode()))
    for _ in range(count):
        state = (state * 1664525 + 1013904223) % 2**32
        yield ((state >> 24) - 128) / 768 + ("norm" in name)


path = Path(__file__).with_suffix(".json")
cases = json.loads(path.read_text())
for case in cases:
    config = AutoConfig.for_model(**json.loads(json.dumps(case["config"])))
    model = AutoModelForCausalLM.from_config(config)
    for name, tensor in model.named_parameters():
        tensor.data = torch.tensor(list(weights(name, tensor.numel()))).view_as(tensor)
    logits = model(torch.tensor([[index * 7 % 256 for index in range(45)]])).logits
    case["logits"] = [round(logit, 3) for logit in logits[0, -1, :24].tolist()]
path.write_text("[\n" + ",\n".join(map(json.dumps, cases)) + "\n]\n")
