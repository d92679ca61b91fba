"""`sixgate knowledge`: the state of the documents, and what a question would recall."""

from argparse import ArgumentParser, Namespace
from collections.abc import AsyncGenerator

from sixgate.gateway import AdminCommand, Host, SixgateError
from sixgate.gateway.text import clip, suggestion
from sixgate.plugins.embeddings import Embedder
from sixgate.plugins.memory.knowledge import files
from sixgate.plugins.memory.knowledge.citations import citation
from sixgate.plugins.memory.knowledge.settings import configured
from sixgate.plugins.memory.knowledge.trial import Found, try_question
from sixgate.plugins.memory.knowledge.written import WrittenAnswers
from sixgate.plugins.memory.meaning import Meaning
from sixgate.plugins.skills import loaded_skills


class KnowledgeStatus:
    """The lines that `sixgate status` and `sixgate knowledge status` share."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._embedder = host.shared(Embedder)
        self._meaning = host.shared(Meaning)

    async def status_lines(self) -> dict[str, str]:
        """Whether search goes by meaning, and how far each source is indexed."""
        sources = {f"knowledge {name}": await self.progress(name) for name in configured(self._host)}
        return {"search": self.search_method(), **sources}

    def search_method(self) -> str:
        """Whether search goes by meaning, and if not, why."""
        state = self._embedder.state
        return "by meaning and by words" if state.name == "ready" else f"by words alone; the embedder is {state}"

    async def progress(self, name: str) -> str:
        """How far one source is indexed."""
        counts = await self._host.store.run(files.counts, name)
        if not counts:
            settings = configured(self._host)[name]
            return f"no documents yet; `sixgate run` indexes those in {settings.folder or settings.site}"
        indexed = counts.get("indexed", 0)
        skipped = counts.get("skipped", 0)
        progress = f"{indexed:,} indexed, {skipped:,} skipped"
        if counts.get("waiting"):
            return f"indexing, {indexed + skipped:,} of {sum(counts.values()):,} files done ({progress})"
        embedded, passages = await self._meaning.progress(name)
        if self._embedder.state.name == "ready" and embedded < passages:
            return f"embedding, {embedded:,} of {passages:,} passages done ({progress})"
        return progress


async def _knowledge(host: Host, args: Namespace) -> AsyncGenerator[str]:
    for line in await (_search(host, args) if args.action == "search" else _status(host)):
        yield line


async def _status(host: Host) -> list[str]:
    facts = await host.shared(KnowledgeStatus).status_lines() if configured(host) else {}
    lines = [f"{key}: {value}" for key, value in facts.items()]
    for name in configured(host):
        for path, state, note in await host.store.run(files.notes, name):
            lines.append(f"  {'skipped' if state == 'skipped' else 'partly read'} {name}/{path}: {note}")
    skills = loaded_skills(host)
    if skills:
        lines.append(f"skills: {len(skills.by_name):,} loaded")
        lines += [f"  {problem}" for problem in skills.problems]
    return lines or ["No knowledge or skills are configured."]


async def _search(host: Host, args: Namespace) -> list[str]:
    names = list(configured(host))
    if not (names or await host.shared(WrittenAnswers).listed()):
        raise SixgateError("no knowledge is configured; add a [knowledge.NAME] table")
    if not args.question:
        raise SixgateError('write it as `sixgate knowledge search "question"`')
    if args.source and args.source not in names:
        raise SixgateError(f"there is no source `{args.source}`; {suggestion(args.source, names)}")
    names = [args.source] if args.source else names
    await host.shared(WrittenAnswers).load()  # with no daemon running, nothing else has
    trial = await try_question(host, " ".join(args.question), sources=names, earlier=args.after)
    lines = [_entry(f"[{match.answer.label}]", match.why, match.answer.text) for match in trial.written]
    lines += map(_passage, trial.recalled)
    if not lines:
        lines.append("Nothing would be recalled.")
    if trial.left_out:
        lines += ["", "Left out, as too weak or beyond the number that is recalled:", *map(_passage, trial.left_out)]
    return lines


def _passage(found: Found) -> str:
    return _entry(citation(found.source), found.why, found.text)


def _entry(name: str, why: str, text: str) -> str:
    return f"{name}\n  {why}\n  {clip(' '.join(text.split()), 300)}"


def _arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "action",
        nargs="?",
        choices=["status", "search"],
        default="status",
        help="`status` shows what is indexed, and `search` shows what a question would find (default: status)",
    )
    parser.add_argument("question", nargs="*", help="for `search`: the question")
    parser.add_argument("--source", metavar="NAME", help="search only this source")
    parser.add_argument(
        "--after", metavar="TEXT", action="append", default=[], help="an earlier message, to test a follow-up question"
    )


COMMAND = AdminCommand("knowledge", "show the state of the documents, or search them", _knowledge, _arguments)
