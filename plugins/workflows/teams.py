"""Teams: seven ways for agents to work together, each a workflow."""

import itertools
import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from sixgate.gateway import Agent
from sixgate.plugins.workflows.settings import Mode
from sixgate.plugins.workflows.state import as_text
from sixgate.plugins.workflows.steps import Ask, If, Parallel, Repeat, Step, Transform, Workflow
from sixgate.plugins.workflows.tasks import MOST_ITEMS, WorkThrough

Member = str | Agent
View = Mapping[str, Any]

_SEEN_TURNS = 12


def team(
    name: str,
    mode: Mode,
    members: Sequence[Member],
    *,
    lead: Member | None = None,
    items: Sequence[str] = (),
    rounds: int = 3,
    agreement: float = 0.75,
    max_tokens: float = 200_000,
    description: str = "",
) -> Workflow:
    """`lead` moderates or directs. A debate ends once its answers share `agreement` of their words.

    A checklist or a pool works on `items`, or else on those that its `lead` lists, or else on the list in its input.
    """
    names = [member if isinstance(member, str) else member.id for member in members]
    if len(set(names)) < max(len(names), 2):
        raise ValueError("a team needs two or more members, each with an id of its own")
    has_list = mode in ("checklist", "pool")
    if items and (lead is not None or not has_list):
        raise ValueError("`items` is for a checklist or a pool that has no `lead` to list them")
    if not has_list and (lead is not None) != (mode in ("moderated", "hierarchical")):
        raise ValueError("a moderated or hierarchical team needs a `lead`; a checklist or a pool may have one")

    def each(request: str) -> list[Step]:
        return [
            Ask(member, partial(_briefing, f"You are {id}. {request}"))
            for id, member in zip(names, members, strict=True)
        ]

    steps: list[Step]
    if mode == "parallel":
        steps = [Parallel([Ask(member) for member in members])]
    elif mode == "round_robin":
        steps = [Repeat(each("Build on the discussion, and give the best answer so far."), rounds)]
    elif mode == "debate":
        arguing = Parallel(each("Weigh the others' answers, change your mind if they are right, and give your answer."))
        steps = [Repeat([arguing], rounds, partial(_converged, names, agreement))]
    elif mode == "moderated" and lead:
        request = f"Reply with only the name of who should speak next ({', '.join(names)}), or DONE if the task is met."
        speaking = [
            If(partial(_chose, names, id), [step], name=f"{id}?")
            for id, step in zip(names, each("Give your answer."), strict=True)
        ]
        turn = [
            Ask(lead, partial(_briefing, request), name="choice", whole=True),
            *speaking,
            Transform(partial(_latest, names), name="latest", repeatable=True),
        ]
        steps = [Repeat(turn, rounds, lambda state: state["round"] > 1 and _choice(names, state) is None)]
    elif mode == "hierarchical" and lead:
        plan = Ask(
            lead,
            partial(_briefing, f"Divide the task among {', '.join(names)}, naming what each is to do."),
            name="plan",
            whole=True,
        )
        result = Ask(lead, partial(_briefing, "Combine the team's work into the final answer."), name="result")
        steps = [plan, Parallel(each("Do your part of the plan.")), result]
    elif has_list:
        steps = [WorkThrough(dict(zip(names, members, strict=True)), items, rounds, pool=mode == "pool")]
        if lead:
            order = "that can be done side by side" if mode == "pool" else "in the order in which to do them"
            request = f"Divide the task into at most {MOST_ITEMS} items {order}. Reply with only a flat Markdown list."
            steps.insert(0, Ask(lead, partial(_briefing, request), name="plan", whole=True))
    else:
        raise ValueError(f"there is no mode `{mode}`")
    return Workflow(name, steps, description=description, max_tokens=max_tokens)


def _briefing(request: str, state: View) -> str:
    said = "\n\n".join(state["transcript"][-_SEEN_TURNS:])
    return "\n\n".join(filter(None, (f"The task: {as_text(state['input'])}", said and f"So far:\n\n{said}", request)))


def _choice(names: Sequence[str], state: View) -> str | None:
    """In the first round somebody has to speak, whatever the moderator said."""
    words = re.findall(r"[\w-]+(?:\.[\w-]+)*", state["choice"].lower())
    named = next((name for word in words for name in names if name.lower() == word), None)
    return named or (names[0] if state["round"] == 1 else None)


def _chose(names: Sequence[str], name: str, state: View) -> bool:
    return _choice(names, state) == name


def _latest(names: Sequence[str], state: View) -> Any:
    return state[name] if (name := _choice(names, state)) else state["latest"]


def _converged(names: Sequence[str], agreement: float, state: View) -> bool:
    answers = [set(re.findall(r"[\u3040-\u9fff]|\w+", state[name].lower())) for name in names]
    return all(len(a & b) >= agreement * len(a | b) for a, b in itertools.combinations(answers, 2))
