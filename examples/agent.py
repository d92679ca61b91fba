"""An agent with a tool and a streamed reply: `python examples/agent.py BASE_URL MODEL [KEY]`."""

import sys

import trio

from sixgate.gateway import Agent, Delta


def word_count(text: str) -> int:
    """Count the words in a text."""
    return len(text.split())


async def main(base_url: str, model: str, api_key: str = "") -> None:
    provider = {"kind": "openai", "base_url": base_url, "api_key": api_key}
    async with Agent(f"main/{model}", provider=provider, prompt="Be brief.", tools=[word_count]) as agent:
        answer = await agent.send("How many words are in 'to be or not to be'?")
        print(f"{answer.text} ({answer.usage.total} tokens, {answer.rounds} rounds)")

        async with agent.stream("Now say it in French.") as items:
            async for item in items:
                if isinstance(item, Delta):
                    print(item.text, end="", flush=True)
        print()


trio.run(main, *sys.argv[1:])
