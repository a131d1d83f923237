"""What the Python drivers share: the tools, the client and the referee's protocol."""

import asyncio
import os
import sys
from collections.abc import Awaitable, Callable
from typing import Literal

import httpx2
from openai import AsyncOpenAI, DefaultAioHttpClient

MODEL = "gpt-4o-mini"
STEPS = 50
FILLER = 'The "quick" brown fox jumps over the lazy dog, twice, at the café.\n' * 120

# The tools are coroutines because both runtimes send plain functions to a thread pool.


async def get_weather(
    city: str, unit: Literal["celsius", "fahrenheit"] = "celsius"
) -> str:
    """Get the current weather for a city.

    Args:
        city: Name of the city
    """
    return f"Sunny, 22 {unit} in {city}"


async def add(a: int, b: int) -> int:
    """Add two integers.

    Args:
        a: First term
        b: Second term
    """
    return a + b


async def read_page(page: int) -> str:
    """Read one page of the manual.

    Args:
        page: Page number
    """
    return f"page {page}\n{FILLER}"


async def search_docs(query: str, limit: int = 10) -> str:
    """Search the manual.

    Args:
        query: What to look for
        limit: Most results
    """
    return "none"


async def get_user(user_id: str) -> str:
    """Look up a user by ID.

    Args:
        user_id: The user's ID
    """
    return "none"


async def send_email(to: str, subject: str, body: str) -> str:
    """Send an email.

    Args:
        to: Recipient
        subject: Subject line
        body: Plain text
    """
    return "sent"


TOOLS: list[Callable[..., Awaitable[object]]] = [
    get_weather,
    add,
    read_page,
    search_docs,
    get_user,
    send_email,
]

Run = Callable[[str], Awaitable[int]]
"""Streams one prompt and returns the UTF-8 bytes of its text deltas."""


def connect() -> AsyncOpenAI:
    """A client on aiohttp, which OpenAI advises for concurrency, with a large pool."""
    limits = httpx2.Limits(
        max_connections=4096, max_keepalive_connections=4096, keepalive_expiry=90
    )
    return AsyncOpenAI(
        base_url=os.environ["BENCH_URL"],
        api_key="bench-key-0123456789abcdef",
        http_client=DefaultAioHttpClient(limits=limits),
    )


async def play(run: Run, workload: str, first: int, runs: int, concurrency: int) -> int:
    numbers = iter(range(first, first + runs))

    async def work() -> int:
        return sum([await run(f"{workload} {number}") for number in numbers])

    return sum(await asyncio.gather(*(work() for _ in range(concurrency))))


async def serve(run: Run) -> None:
    """Obey the referee's orders until its input ends."""
    for order in sys.stdin:  # Blocking is harmless: nothing runs between orders.
        workload, *numbers = order.split()
        print(await play(run, workload, *map(int, numbers)), flush=True)
