"""Which model answers: the classifier, routers, scorers and learners."""

from collections.abc import Callable, Iterable, Mapping

from sixgate.gateway import AdminCommand, Classifier, CliCommand, Command, Host, Learner, Router, Scorer, hookimpl
from sixgate.plugins.routing import commands
from sixgate.plugins.routing.bandit import Bandit
from sixgate.plugins.routing.classifier import HeuristicClassifier
from sixgate.plugins.routing.scorer import Judge, OutcomeScorer
from sixgate.plugins.routing.static_router import StaticRouter
from sixgate.plugins.routing.stats import StatsLearner
from sixgate.plugins.routing.tiered import TieredRouter
lazy from sixgate.plugins.routing import cli


@hookimpl
def sixgate_classifiers() -> Mapping[str, Callable[..., Classifier]]:
    return {"heuristic": HeuristicClassifier}


@hookimpl
def sixgate_routers() -> Mapping[str, Callable[..., Router]]:
    return {"static": StaticRouter, "tiered": TieredRouter}


@hookimpl
def sixgate_scorers() -> Mapping[str, Callable[..., Scorer]]:
    return {"outcome": OutcomeScorer, "judge": Judge}


@hookimpl
def sixgate_learners() -> Mapping[str, Callable[..., Learner]]:
    return {"stats": StatsLearner, "bandit": Bandit}


@hookimpl
def sixgate_commands(host: Host) -> Iterable[Command]:
    return commands.commands(host)


@hookimpl
def sixgate_cli() -> Iterable[CliCommand | AdminCommand]:
    return cli.COMMANDS
