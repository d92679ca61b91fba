"""A classifier that takes messages with certain words to be hard. Use it with `classifier = "triage"`."""

from sixgate.gateway import Classification, Classifier, Host, Settings, Turn, hookimpl

SIXGATE_API = 1


class WordSettings(Settings, frozen=True):
    """[classifiers.triage]"""

    words: tuple[str, ...] = ("contract", "invoice")
    otherwise: str = "heuristic"


class ByWords:
    def __init__(self, settings: WordSettings, host: Host) -> None:
        self._words = settings.words
        self._otherwise: Classifier = host.component("classifier", settings.otherwise)

    async def classify(self, turn: Turn) -> Classification:
        if any(word in turn.text.lower() for word in self._words):
            return Classification("sensitive", difficulty=1)
        return await self._otherwise.classify(turn)


@hookimpl
def sixgate_classifiers() -> dict[str, type[ByWords]]:
    return {"triage": ByWords}
