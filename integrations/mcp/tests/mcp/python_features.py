"""Checks the `conformance` example's server with the official client: python_features.py URL MODE."""

import asyncio
import sys

from mcp import Client
from mcp.types import ElicitRequestFormParams, ElicitResult

ANSWERS = {"name": "Ada", "color": "blue"}


async def elicit(_: object, form: ElicitRequestFormParams) -> ElicitResult:
    return ElicitResult(action="accept", content={key: ANSWERS[key] for key in form.requested_schema["required"]})


async def main(url: str, mode: str) -> None:
    reports = []

    async def progress(progress: float, total: float | None, message: str | None) -> None:
        reports.append((progress, message))

    async with Client(url, mode=mode, elicitation_callback=elicit) as client:
        result = await client.call_tool("test_input_required_result_multi_round", {})
        assert result.content[0].text == "Hello, Ada! You like blue.", result
        await client.call_tool("test_tool_with_progress", {}, progress_callback=progress)
        resource = await client.read_resource("test://template/a%20b/data")
        assert '"id":"a b"' in resource.contents[0].text, resource
        prompt = await client.get_prompt("test_prompt_with_arguments", {"arg1": "1", "arg2": "x"})
        assert prompt.messages[0].content.text.endswith("arg1='1', arg2='x'"), prompt
    assert reports == [(1, "Started."), (2, "Half done."), (3, "Done.")], reports


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
