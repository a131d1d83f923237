"""The referee's driver for the OpenAI Agents SDK: Chat Completions, streamed."""

import agents
import bench
import uvloop

agents.set_tracing_disabled(True)  # By default the SDK exports traces to OpenAI.


async def main() -> None:
    async with bench.connect() as client:
        agent: agents.Agent[None] = agents.Agent(
            name="bench",
            model=agents.OpenAIChatCompletionsModel(bench.MODEL, client),
            tools=[agents.function_tool(tool) for tool in bench.TOOLS],
        )

        async def run(prompt: str) -> int:
            size = 0
            result = agents.Runner.run_streamed(agent, prompt, max_turns=bench.STEPS)
            async for event in result.stream_events():
                if (
                    event.type == "raw_response_event"
                    and event.data.type == "response.output_text.delta"
                ):
                    size += len(event.data.delta.encode())
            return size

        await bench.serve(run)


if __name__ == "__main__":
    uvloop.run(main())
