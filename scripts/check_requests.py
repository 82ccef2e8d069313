#!/usr/bin/env python3
"""Checks request bodies against the request types of the vendors' SDKs, offline.

Reads the lines that the `requests` binary prints. A field that a type does not know is an error.
"""

import collections.abc
import json
import re
import sys
import types
from collections import Counter
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, Literal, NotRequired, Required, Union, get_args, get_origin, get_type_hints

import botocore.session
from anthropic.types.message_create_params import MessageCreateParams
from botocore.validate import ParamValidator
from google.genai import types as gemini
from ollama._types import ChatRequest
from openai.types.chat.completion_create_params import CompletionCreateParams
from openai.types.responses.response_create_params import ResponseCreateParams
from typing_extensions import is_typeddict

Json = dict[str, Any]


@cache
def fields_of(kind: type) -> dict[str, Any]:
    return get_type_hints(kind, include_extras=True)


def problems(kind: Any, value: Any, path: str) -> list[str]:
    """pydantic checks `Iterable` fields lazily and ignores unknown keys, so the TypedDicts are walked here."""
    origin, arguments = get_origin(kind), get_args(kind)
    wrong = [f"{path}: {value!r:.80} is no {kind!r:.120}"]
    if kind in (Any, object):
        return []
    if origin in (Required, NotRequired, Annotated):
        return problems(arguments[0], value, path)
    if origin in (Union, types.UnionType):
        return min(
            (problems(variant, value, path) for variant in arguments),
            key=lambda found: (len(found), -len("".join(found[:1]).split(":")[0])),
        )
    if origin is Literal:
        return [] if value in arguments else wrong
    if is_typeddict(kind):
        if not isinstance(value, dict):
            return wrong
        fields = fields_of(kind)
        found = [f"{path}.{name}: unknown" for name in value if name not in fields]
        found += [
            f"{path}.{name}: missing" for name in fields if get_origin(fields[name]) is Required and name not in value
        ]
        return found + [
            problem
            for name in value
            if name in fields
            for problem in problems(fields[name], value[name], f"{path}.{name}")
        ]
    if origin in (dict, collections.abc.Mapping):
        return [] if isinstance(value, dict) else wrong
    if origin is not None:
        if not isinstance(value, list):
            return wrong
        return [
            problem for index, item in enumerate(value) for problem in problems(arguments[0], item, f"{path}[{index}]")
        ]
    return [] if isinstance(kind, type) and isinstance(value, (int, float) if kind is float else kind) else wrong


def check_anthropic(body: Json) -> list[str]:
    # The SDK has dropped these two, which the API version that we send still takes.
    return problems(MessageCreateParams, {key: body[key] for key in body if key not in ("temperature", "top_p")}, "")


def check_gemini(body: Json) -> list[str]:
    models: dict[str, Any] = {
        "contents": gemini.Content,
        "systemInstruction": gemini.Content,
        "tools": gemini.Tool,
        "toolConfig": gemini.ToolConfig,
        "generationConfig": gemini.GenerationConfig,
    }
    for name, value in body.items():
        for item in value if isinstance(value, list) else [value]:
            models[name].model_validate_json(json.dumps(item))
    return []


def check_vertex(body: Json) -> list[str]:
    if "contents" in body:
        return check_gemini(body)
    if "model" in body or body.get("anthropic_version") != "vertex-2023-10-16":
        return ["Claude on Vertex takes `anthropic_version` in place of `model`"]
    return check_anthropic({key: body[key] for key in body if key != "anthropic_version"} | {"model": "m"})


@cache
def bedrock_operation(name: str) -> Any:
    return botocore.session.get_session().get_service_model("bedrock-runtime").operation_model(name)


def broken_rules(shape: Any, value: Any, path: str) -> list[str]:
    """botocore leaves enums, patterns and longest lengths to the server, though its model has them."""
    if shape.type_name == "structure" and not shape.is_document_type:
        return [rule for name in value for rule in broken_rules(shape.members[name], value[name], f"{path}.{name}")]
    if shape.type_name == "list":
        return [rule for item in value for rule in broken_rules(shape.member, item, f"{path}[]")]
    rules = shape.metadata
    if shape.type_name == "string" and not (
        value in rules.get("enum", [value])
        and re.fullmatch(rules.get("pattern", "(?s).*"), value)
        and len(value) <= rules.get("max", len(value))
    ):
        return [f"{path}: {value!r:.80} breaks {rules}"]
    return []


def check_bedrock(body: Json) -> list[str]:
    request = body | {"modelId": "m"}
    for operation in ("Converse", "ConverseStream"):
        shape = bedrock_operation(operation).input_shape
        errors = ParamValidator().validate(request, shape)
        if found := [errors.generate_report()] if errors.has_errors() else broken_rules(shape, request, ""):
            return found
    return []


def check_ollama(body: Json) -> list[str]:
    ChatRequest.model_validate(
        body
        | {
            "messages": [
                message | {"images": [{"value": image} for image in message.get("images", [])]}
                for message in body["messages"]
            ]
        }
    )
    # The server takes these two, and the live tests show it; the SDK has no name for them.
    return [f".{name}: unknown" for name in body if name not in (*ChatRequest.model_fields, "truncate", "shift")]


CHECKS: dict[str, Callable[[Json], list[str]]] = {
    "openai": lambda body: problems(ResponseCreateParams, body, ""),
    "azure": lambda body: problems(ResponseCreateParams, body, ""),
    "anthropic": check_anthropic,
    "google": check_gemini,
    "vertex": check_vertex,
    "bedrock": check_bedrock,
    "ollama": check_ollama,
}


def check_chat(body: Json) -> list[str]:
    # A compatible server's own reasoning goes back to it alone, in a field that OpenAI does not have.
    messages = [{key: message[key] for key in message if key != "reasoning_details"} for message in body["messages"]]
    return problems(CompletionCreateParams, body | {"messages": messages}, "")


def check(model: str, body: Json) -> list[str]:
    return CHECKS.get(model.split(":")[0], check_chat)(body)


def main() -> int:
    without_id = {"model": "m", "messages": [{"role": "tool", "content": "no id"}]}
    if not (check_chat(without_id) and check_bedrock({"messages": [{"role": "tool", "content": []}]})):
        raise SystemExit("the check accepts a wrong request")
    counts: Counter[bool] = Counter()
    for line in map(json.loads, sys.stdin):
        found = check(line["model"], line["body"])
        counts[not found] += 1
        for problem in found:
            print(line["model"], problem)
    print(f"requests: {counts[True]} passed, {counts[False]} failed")
    return int(counts[False] > 0 or counts[True] == 0)


if __name__ == "__main__":
    sys.exit(main())
