"""Choosing a model, asking why one was chosen, and saying how it did."""

from sixgate.gateway import AUTO, CommandCall, Host, Refused, join_notices, notice


async def model(host: Host, call: CommandCall) -> str:
    """Answer `/model`."""
    choices, wanted = call.conversation.choices, call.argument.strip("`").lower()
    usable = [model for model in host.models.all() if call.rights.may_use(model)]
    if wanted == AUTO:
        choices.pop("model", None)
        return notice("The agent chooses its model again.")
    if len(matches := [model for model in usable if wanted in (model.id.lower(), model.name.lower())]) == 1:
        chosen = matches[0].id
        choices["model"] = chosen
        return notice(t"`{chosen}` answers from now on.")
    listing = join_notices(
        "\n",
        [
            "- " + (notice(t"`{model.id}` (chosen)") if model.id == choices.get("model") else f"`{model.id}`")
            for model in usable
        ],
    )
    if wanted:
        raise Refused(notice("Name one of these, or `auto`:") + "\n\n" + listing)
    return listing + "\n\n" + notice("Choose with `/model NAME`, and go back with `/model auto`.")


async def rate(call: CommandCall, *, good: bool) -> str:
    """Answer `/good` and `/bad`."""
    if not await call.rate(good=good, reason=call.argument):
        return notice("There is no reply here to rate, or you have rated it already.")
    if good:
        return notice("Noted, thank you.")
    return notice("Noted, thank you. The team will see this question and answer, with your reason if you gave one.")


async def retry(call: CommandCall) -> str:
    """Answer `/retry`."""
    if not await call.retry():
        raise Refused(notice("There is nothing to answer again."))
    await call.rate(good=False, implied=True)
    return ""


async def why(call: CommandCall) -> str:
    """Answer `/why`."""
    record = await call.last_turn()
    if record is None or not record.outcomes:
        raise Refused(notice("No model has answered you here lately."))
    kind = record.outcomes[-1].classification
    lines = [notice(t"Class: {kind.task}, difficulty {kind.difficulty:.2f}")]
    for outcome in record.outcomes:
        usage = outcome.usage
        failed = " " + notice(t"(failed: {outcome.fault})") if outcome.fault else ""
        lines += [
            "\n" + notice(t"`{outcome.model}` for `{outcome.agent}`: {outcome.reason}") + failed + "\n",
            *(f"- `{model}`: {note}" for model, note in outcome.candidates.items()),
            "- "
            + notice(t"{usage.input_tokens:,} tokens in ({usage.cached_tokens:,} cached), {usage.output_tokens:,} out"),
            f"- ${outcome.cost:.4f}, " + notice(t"{outcome.seconds:.1f} s, {outcome.tool_calls} tool calls"),
        ]
    if score := record.score:
        lines.append("\n" + notice(t"Score: {score.value:.2f} ({score.reason})"))
    if votes := list(record.votes.values()):
        good = votes.count(True)
        bad = votes.count(False)
        lines.append("\n" + notice(t"Rated: {good} good, {bad} bad"))
    return join_notices("\n", lines)
