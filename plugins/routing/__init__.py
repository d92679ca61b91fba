"""Which model answers: the classifier, routers, scorers and learners."""

from collections.abc import Callable, Mapping

from sixgate.gateway import Classifier, Learner, Router, Scorer, hookimpl
from sixgate.plugins.routing.classifier import HeuristicClassifier
from sixgate.plugins.routing.scorer import OutcomeScorer
from sixgate.plugins.routing.static_router import StaticRouter
from sixgate.plugins.routing.stats import StatsLearner


@hookimpl
def sixgate_classifiers() -> Mapping[str, Callable[..., Classifier]]:
    return {"heuristic": HeuristicClassifier}


@hookimpl
def sixgate_routers() -> Mapping[str, Callable[..., Router]]:
    return {"static": StaticRouter}


@hookimpl
def sixgate_scorers() -> Mapping[str, Callable[..., Scorer]]:
    return {"outcome": OutcomeScorer}


@hookimpl
def sixgate_learners() -> Mapping[str, Callable[..., Learner]]:
    return {"stats": StatsLearner}
