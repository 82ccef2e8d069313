"""Lists and calls a server's tools with the official client, and prints what it saw as JSON.

Usage: python_client.py URL_OR_PROGRAM MODE CALLS, where CALLS is a JSON list of [name, arguments].
A URL is sent the token in MCP_TOKEN.
"""

import asyncio
import json
import os
import sys

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import CallToolResult, TextContent


def describe(result: CallToolResult) -> dict[str, object]:
    texts = [block.text for block in result.content if isinstance(block, TextContent)]
    return {"is_error": result.is_error, "text": "".join(texts)}


async def main(target: str, mode: str, calls: str) -> None:
    is_url = target.startswith("http://")
    http = httpx2.AsyncClient(headers={"authorization": f"Bearer {os.environ['MCP_TOKEN']}"}, timeout=60)
    server = streamable_http_client(target, http_client=http) if is_url else StdioServerParameters(command=target)
    async with http, Client(server, mode=mode) as client:
        listed = await client.list_tools()
        report = {
            "server": client.server_info.name if client.server_info else None,
            "version": client.protocol_version,
            "tools": {
                tool.name: {
                    "description": tool.description,
                    "schema": tool.input_schema,
                }
                for tool in listed.tools
            },
            "results": [describe(await client.call_tool(name, arguments)) for name, arguments in json.loads(calls)],
        }
    print(json.dumps(report))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
