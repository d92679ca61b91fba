"""`Agent.send` beside other frameworks, each with a model in the process: `python -m bench.frameworks`.

Run it where `pydantic-ai-slim` and `agno` are installed too. Each turn is one message to an agent with one tool and no
history.
"""

import asyncio
import json
import time

import trio

from sixgate.gateway import Agent, AssistantMessage, Completion

TURNS = 500


def double(number: int) -> int:
    """Double a number."""
    return 2 * number


async def timed(turn):
    for _ in range(20):
        await turn()
    began = time.process_time()
    for _ in range(TURNS):
        await turn()
    return round((time.process_time() - began) / TURNS * 1000, 3)


async def ours():
    class Instant:
        async def complete(self, request, progress):
            return Completion(AssistantMessage("Hello"))

    async with Agent(Instant(), prompt="Be brief.", tools=[double]) as agent:

        async def turn():
            agent.clear()
            assert (await agent.send("Hi")).text == "Hello"

        return await timed(turn)


async def with_pydantic_ai():
    import pydantic_ai
    from pydantic_ai.models.function import FunctionModel

    async def instant(messages, info):
        return pydantic_ai.ModelResponse([pydantic_ai.TextPart("Hello")])

    agent = pydantic_ai.Agent(FunctionModel(instant), instructions="Be brief.", tools=[double])

    async def turn():
        assert (await agent.run("Hi")).output == "Hello"

    return await timed(turn)


async def with_agno():
    import agno.agent
    import agno.models.base
    from agno.models.response import ModelResponse

    async def instant(self, *arguments, **options):
        return ModelResponse(role="assistant", content="Hello")

    model = type(
        "Instant", (agno.models.base.Model,), dict.fromkeys(agno.models.base.Model.__abstractmethods__, instant)
    )
    agent = agno.agent.Agent(model=model(id="instant"), instructions="Be brief.", tools=[double], telemetry=False)

    async def turn():
        assert (await agent.arun("Hi")).content == "Hello"

    return await timed(turn)


if __name__ == "__main__":
    others = {"pydantic_ai_ms": asyncio.run(with_pydantic_ai()), "agno_ms": asyncio.run(with_agno())}
    print(json.dumps({"sixgate_ms": trio.run(ours)} | others))
