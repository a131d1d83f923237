"""The official Python client uses libagent's server, and prints the version."""

import asyncio
import sys

from mcp import Client, StdioServerParameters
from mcp.types import TextContent


async def use(era: str, command: str, args: list[str]) -> None:
    child = StdioServerParameters(command=command, args=args)
    server = command if command.startswith("http:") else child
    seen: list[float] = []

    async def note(progress: float, total: float | None, message: str | None) -> None:
        seen.append(progress)

    async with Client(
        server, mode="legacy" if era == "handshake" else "auto"
    ) as client:
        assert "echo" in [tool.name for tool in (await client.list_tools()).tools]
        echoed = await client.call_tool("echo", {"text": "héllo"})
        assert echoed.content == [TextContent(type="text", text="héllo")]
        assert (await client.call_tool("echo", {})).is_error
        located = await client.call_tool("locate", {"region": "Zürich"})
        assert located.structured_content == {"region": "Zürich"}
        mixed = await client.call_tool("test_multiple_content_types", {})
        assert [block.type for block in mixed.content] == ["text", "image", "resource"]
        await client.call_tool("test_tool_with_progress", {}, progress_callback=note)
        assert seen == [0, 50, 100]
        print(client.protocol_version)


asyncio.run(use(sys.argv[1], sys.argv[2], sys.argv[3:]))
