"""The referee's driver for Pydantic AI: Chat Completions, streamed."""

import bench
import pydantic_ai
import uvloop
from pydantic_ai.messages import PartDeltaEvent, PartStartEvent, TextPart, TextPartDelta
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

pydantic_ai.BANNER_ENABLED = False


async def main() -> None:
    async with bench.connect() as client:
        provider = OpenAIProvider(openai_client=client)
        agent = pydantic_ai.Agent(
            OpenAIChatModel(bench.MODEL, provider=provider), tools=bench.TOOLS
        )
        limits = pydantic_ai.UsageLimits(request_limit=bench.STEPS)

        async def run(prompt: str) -> int:
            size = 0
            async with agent.run_stream_events(prompt, usage_limits=limits) as events:
                async for event in events:
                    match event:
                        case (
                            PartDeltaEvent(delta=TextPartDelta(content_delta=text))
                            | PartStartEvent(part=TextPart(content=text))
                        ):
                            size += len(text.encode())
            return size

        await bench.serve(run)


if __name__ == "__main__":
    uvloop.run(main())
