"""The part of reviews that runs from the start, and keeps the turns that need a look."""

from sixgate.gateway import Concern, ConcernedTurn, Host, Sql, TurnRecord
from sixgate.gateway.text import clip, valid_unicode
from sixgate.plugins.evaluation.service import Evaluation
from sixgate.plugins.handoff import records as handoff_records
from sixgate.plugins.memory.knowledge.written import WrittenAnswers
from sixgate.plugins.reviews import tables, transcripts
from sixgate.plugins.reviews.settings import ReviewSettings
lazy from sixgate.plugins.evaluation.records import CaseToRun
lazy from sixgate.plugins.reviews import cases, items
lazy from sixgate.plugins.reviews.items import Details, Flag

TEXT_CHARACTERS = 4000
_REASON_CHARACTERS = 1000


class Keeper:
    """`host.shared(Keeper)`. It declares the tables, and makes an item of each turn that raises a concern."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._settings = host.section("reviews", ReviewSettings)
        sections = host.config.registry.named("sixgate_sections")
        host.shared(WrittenAnswers)  # which declares its table
        if "handoff" in sections:
            # Its tables are declared first, and so erased first, or an erasure could be followed by a new item.
            handoff_records.declare(host)
        host.store.declare("reviews", tables.MIGRATIONS, tables.TABLES)
        host.sessions.transcripts.flags.update(transcripts.conversation_flags())
        host.sessions.transcripts.reason_reader = transcripts.rating_reasons
        host.turns.scoring.keepers.append(self._keep)
        if "evaluation" in sections:
            host.shared(Evaluation).sources.append(self._cases_to_run)

    async def _cases_to_run(self) -> list[CaseToRun]:
        return [CaseToRun(str(each.id), each.case, each.case.sender) for each in await cases.load(self._host)]

    def _keep(self, sql: Sql, turn: ConcernedTurn, concern: Concern) -> None:
        record = turn.record
        if concern.kind != "graded":
            flag = Flag(concern.kind, self._stored(concern.reason, _REASON_CHARACTERS), concern.by)
        elif record.score and record.score.value < self._settings.low_grade:
            flag = Flag("grade", f"{record.score.value:.2f}, {concern.reason}")
        else:
            return
        items.add(sql, turn.id, record.sender, self.details(record, turn.answer), flag, turn.at)

    def details(self, record: TurnRecord, answer: str) -> Details:
        """What an item keeps of a turn."""
        last = record.outcomes[-1] if record.outcomes else None
        agent = record.agent or (last.agent if last else "default")
        models = self._host.models
        priced = all(
            each.cost or (each.model in models and models.require(each.model).price) for each in record.outcomes
        )
        return Details(
            question=self._stored(record.question, TEXT_CHARACTERS),
            answer=self._stored(answer, TEXT_CHARACTERS),
            sources=record.sources,
            model=last.model if last else "",
            cost=sum(outcome.cost for outcome in record.outcomes) if priced else None,
            group=record.group,
            agent=agent,
            delegates=tuple(sorted({outcome.agent for outcome in record.outcomes} - {agent})),
            documents=record.documents,
        )

    def _stored(self, text: str, limit: int) -> str:
        return clip(self._host.turns.engine.redact(valid_unicode(text)), limit)
