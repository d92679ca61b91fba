"""Workflows and teams, in Python and in the config."""

from argparse import Namespace
from collections.abc import AsyncGenerator, Iterable, Mapping
from typing import Any

from sixgate.gateway import AdminCommand, Command, CommandCall, Delegate, Host, SixgateError, hookimpl, notice
from sixgate.gateway.text import suggestion, table
from sixgate.plugins.workflows.settings import TeamSettings, WorkflowSettings
lazy from sixgate.plugins.workflows.configured import Builder, Runnable
lazy from sixgate.plugins.workflows.state import StepFailed
lazy from sixgate.plugins.workflows.steps import Ask, If, Parallel, Repeat, Transform, Workflow
lazy from sixgate.plugins.workflows.teams import team

__all__ = ["Ask", "If", "Parallel", "Repeat", "Runnable", "StepFailed", "Transform", "Workflow", "team"]


@hookimpl
def sixgate_sections() -> Mapping[str, Any]:
    return {"workflows": dict[str, WorkflowSettings], "teams": dict[str, TeamSettings]}


@hookimpl
def sixgate_delegates(host: Host) -> Iterable[Delegate]:
    workflows = host.section("workflows", dict[str, WorkflowSettings])
    teams = host.section("teams", dict[str, TeamSettings])
    if not (workflows or teams):
        return []
    return Builder(host).all()


@hookimpl
def sixgate_commands(host: Host) -> Iterable[Command]:
    async def run(call: CommandCall) -> str:
        name, *text = call.argument.split(maxsplit=1) or [""]
        usable = {
            each: about for each, about in host.turns.targets(call.rights).items() if each in host.turns.delegates
        }
        if name in usable:
            call.hand_on(name, "".join(text) or "Go.")
            return ""
        listing = "\n".join(f"- `{each}` {about}".rstrip() for each, about in usable.items())
        return (
            f"{listing}\n\n" + notice("Start one with `/run NAME TEXT`.")
            if usable
            else notice("There is no workflow or team that you may run.")
        )

    return [Command("run", notice("start a workflow or a team"), run)] if host.turns.delegates else []


@hookimpl
def sixgate_cli() -> Iterable[AdminCommand]:
    async def show(host: Host, args: Namespace) -> AsyncGenerator[str]:
        workflows = {name: each for name, each in host.turns.delegates.items() if isinstance(each, Runnable)}
        if args.name is None:
            yield table(("NAME", "DESCRIPTION"), [(name, each.description) for name, each in workflows.items()])
        elif args.name in workflows:
            yield workflows[args.name].chart().mermaid()
        else:
            raise SixgateError(f"there is no workflow `{args.name}`; {suggestion(args.name, workflows)}")

    summary = "list the workflows and teams, or print one as a Mermaid chart"
    return [
        AdminCommand(
            "workflows",
            summary,
            show,
            lambda parser: parser.add_argument("name", nargs="?", help="the workflow or team to draw"),
        )
    ]
