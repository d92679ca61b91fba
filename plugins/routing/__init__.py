"""Which model answers: the classifier, routers, scorers and learners."""

from collections.abc import Callable, Iterable, Mapping

from sixgate.gateway import (
    AdminCommand,
    Classifier,
    CliCommand,
    Command,
    Host,
    Learner,
    Router,
    Scorer,
    hookimpl,
    notice,
)
from sixgate.plugins.routing.classifier import HeuristicClassifier
from sixgate.plugins.routing.scorer import Judge, OutcomeScorer
from sixgate.plugins.routing.static_router import StaticRouter
from sixgate.plugins.routing.stats import StatsLearner
lazy from sixgate.plugins.routing import cli, commands
lazy from sixgate.plugins.routing.bandit import Bandit, BanditSettings
lazy from sixgate.plugins.routing.tiered import TieredRouter, TieredSettings


def _tiered(settings: TieredSettings, host: Host) -> Router:
    return TieredRouter(settings, host)


def _bandit(name: str, settings: BanditSettings, host: Host) -> Learner:
    return Bandit(name, settings, host)


@hookimpl
def sixgate_classifiers() -> Mapping[str, Callable[..., Classifier]]:
    return {"heuristic": HeuristicClassifier}


@hookimpl
def sixgate_routers() -> Mapping[str, Callable[..., Router]]:
    return {"static": StaticRouter, "tiered": _tiered}


@hookimpl
def sixgate_scorers() -> Mapping[str, Callable[..., Scorer]]:
    return {"outcome": OutcomeScorer, "judge": Judge}


@hookimpl
def sixgate_learners() -> Mapping[str, Callable[..., Learner]]:
    return {"stats": StatsLearner, "bandit": _bandit}


@hookimpl
def sixgate_commands(host: Host) -> Iterable[Command]:
    return [
        Command(
            "retry", notice("answer the last message again"), lambda call: commands.retry(call), changes_session=True
        ),
        Command(
            "model",
            notice("list the models, or choose one"),
            lambda call: commands.model(host, call),
            changes_session=True,
            needs=lambda rights: rights.choose_model,
        ),
        Command("why", notice("explain how the last reply came about"), lambda call: commands.why(call)),
        Command("good", notice("the last reply was good"), lambda call: commands.rate(call, good=True)),
        Command(
            "bad",
            notice("the last reply was bad; the team will see it and its question"),
            lambda call: commands.rate(call, good=False),
        ),
    ]


@hookimpl
def sixgate_cli() -> Iterable[CliCommand | AdminCommand]:
    return cli.COMMANDS
