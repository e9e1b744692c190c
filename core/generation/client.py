"""Asking an OpenAI-compatible endpoint for JSON."""

import asyncio
from collections.abc import Callable, Sequence
from typing import TypeVar

from openai import AsyncOpenAI
from pydantic import BaseModel, ValidationError
from pydantic_ai import exceptions
from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelRequest, ModelResponse, SystemPromptPart, UserPromptPart
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from guardsmith.core.errors import GuardsmithError
from guardsmith.core.generation.plan import Endpoint, Unusable

Answer = TypeVar("Answer", bound=BaseModel)

CONCURRENCY = 4
TIMEOUT_SECONDS = 120
# Reasoning models spend most of this before they answer.
_MAX_TOKENS = 2_000


def ask(
    endpoint: Endpoint,
    instructions: str,
    prompts: Sequence[str],
    shape: type[Answer],
    heartbeat: Callable[[], None] = lambda: None,
) -> list[Answer | Unusable]:
    """An answer for each prompt. `heartbeat` is called while waiting, and may raise to stop."""
    replies = asyncio.run(_ask_all(endpoint, instructions, prompts, heartbeat))
    return [reply if isinstance(reply, Unusable) else _parse(reply, shape) for reply in replies]


def check_connection(endpoint: Endpoint) -> None:
    (reply,) = asyncio.run(_ask_all(endpoint, "Answer in one word.", ["Say hello."], lambda: None))
    if isinstance(reply, Unusable):
        raise GuardsmithError(f"{endpoint.url} did not answer ({reply.cause}). Try again later.")


def _parse(reply: ModelResponse, shape: type[Answer]) -> Answer | Unusable:
    if reply.finish_reason in ("length", "content_filter"):
        return Unusable("cut short" if reply.finish_reason == "length" else "refused")
    text = reply.text or ""
    try:
        # Models like to put a sentence or a code fence around the object.
        return shape.model_validate_json(text[text.find("{") : text.rfind("}") + 1])
    except ValidationError:
        return Unusable("not in the form asked for")


async def _ask_all(
    endpoint: Endpoint, instructions: str, prompts: Sequence[str], heartbeat: Callable[[], None]
) -> list[ModelResponse | Unusable]:
    # Always a key of ours: without one the client would send OPENAI_API_KEY to this address.
    key = endpoint.key or "none"
    async with AsyncOpenAI(base_url=endpoint.url, api_key=key, timeout=TIMEOUT_SECONDS) as client:
        model = OpenAIChatModel(endpoint.model, provider=OpenAIProvider(openai_client=client))
        slots = asyncio.Semaphore(CONCURRENCY)

        async def one(prompt: str) -> ModelResponse | Unusable:
            request = ModelRequest([SystemPromptPart(instructions), UserPromptPart(prompt)])
            async with slots:
                try:
                    return await model_request(
                        model, [request], model_settings={"max_tokens": _MAX_TOKENS}
                    )
                except exceptions.AgentRunError as error:
                    return _explain(endpoint, error)

        everything = asyncio.gather(*map(one, prompts))
        while not (await asyncio.wait([everything], timeout=0.5))[0]:
            heartbeat()
        return everything.result()


def _explain(endpoint: Endpoint, error: exceptions.AgentRunError) -> Unusable:
    """Raises for what no later call would get past. A server's own words may quote the key, so
    they are never passed on."""
    status = error.status_code if isinstance(error, exceptions.ModelHTTPError) else None
    if isinstance(error, exceptions.ModelTimeoutError):
        return Unusable("timed out")
    if isinstance(error, exceptions.ModelConnectionError):
        problem = "cannot be reached. Check the address, and that the server is running"
    elif status in (401, 403):
        problem = "refused the key. Enter a valid one"
    elif status == 404:
        problem = f"has no model {endpoint.model}. Check its name, and that the address ends in /v1"
    else:
        return Unusable(f"HTTP {status}" if status else "not a chat reply")
    raise GuardsmithError(f"The endpoint {endpoint.url} {problem}, then try again.") from None
