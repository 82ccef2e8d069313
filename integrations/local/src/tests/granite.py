"""Writes into granite.json the prompt and the best next tokens that transformers gives for the conversation there."""

import json
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

path = Path(__file__).with_suffix(".json")
case = json.loads(path.read_text())
tokenizer = AutoTokenizer.from_pretrained(case["model"])
prompt = tokenizer.apply_chat_template(case["messages"], case["tools"], add_generation_prompt=True, tokenize=False)
case["tokens"] = tokenizer.encode(prompt, add_special_tokens=False)
model = AutoModelForCausalLM.from_pretrained(case["model"], dtype=torch.float32)
best = model(torch.tensor([case["tokens"]])).logits[0, -1].topk(8)
case["best"] = [
    [token, round(logit, 3)] for token, logit in zip(best.indices.tolist(), best.values.tolist(), strict=True)
]
path.write_text(json.dumps(case) + "\n")
