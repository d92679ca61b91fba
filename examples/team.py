"""A workflow that ends in a debate: `python examples/team.py BASE_URL MODEL [KEY]`."""

import sys

import trio

from sixgate.gateway import Agent, Event, Runtime
from sixgate.plugins.workflows import Ask, If, Workflow, team


def show(event: Event) -> None:
    if event.scope == "workflow_step" and event.type == "completed":
        print(f"done: {event.detail['name']}")


async def main(base_url: str, model: str, api_key: str = "") -> None:
    config = {"providers": {"main": {"kind": "openai", "base_url": base_url, "api_key": api_key}}}
    async with Runtime(config) as runtime:
        writer, optimist, sceptic = (
            Agent(f"main/{model}", runtime=runtime, id=id, personality=id) for id in ("writer", "optimist", "sceptic")
        )
        workflow = Workflow(
            "pitch",
            [
                Ask(writer, "Pitch this in two sentences: {{ input }}"),
                If("last | length > 400", [Ask(writer, "Shorten this: {{ last }}", name="shorten")]),
                team("review", "debate", [optimist, sceptic], rounds=2),
            ],
        )
        print(workflow.mermaid())
        print(await workflow.run("a bicycle that folds into a briefcase", on_event=show))


trio.run(main, *sys.argv[1:])
