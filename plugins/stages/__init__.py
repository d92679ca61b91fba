"""The bundled classifier, router, assembler, scorer and learner."""

from collections.abc import Callable, Iterable, Mapping

from sixgate.gateway import Assembler, Classifier, ContextSource, ContextStrategy, Learner, Router, Scorer, hookimpl
from sixgate.plugins.stages.assembler import BudgetAssembler, SlidingWindow
from sixgate.plugins.stages.classifier import HeuristicClassifier
from sixgate.plugins.stages.clock import Clock
from sixgate.plugins.stages.scorer import OutcomeScorer
from sixgate.plugins.stages.static_router import StaticRouter
from sixgate.plugins.stages.stats import StatsLearner


@hookimpl
def sixgate_classifiers() -> Mapping[str, Callable[..., Classifier]]:
    return {"heuristic": HeuristicClassifier}


@hookimpl
def sixgate_routers() -> Mapping[str, Callable[..., Router]]:
    return {"static": StaticRouter}


@hookimpl
def sixgate_assemblers() -> Mapping[str, Callable[..., Assembler]]:
    return {"budget": BudgetAssembler}


@hookimpl
def sixgate_scorers() -> Mapping[str, Callable[..., Scorer]]:
    return {"outcome": OutcomeScorer}


@hookimpl
def sixgate_learners() -> Mapping[str, Callable[..., Learner]]:
    return {"stats": StatsLearner}


@hookimpl
def sixgate_strategies() -> Mapping[str, Callable[..., ContextStrategy]]:
    return {"window": SlidingWindow}


@hookimpl
def sixgate_context() -> Iterable[ContextSource]:
    return [Clock()]
