"""Stop sequences, for the models that take none."""

import random

import pytest

from sixgate.gateway import Inference
from sixgate.plugins.providers.stop_filter import StopFilter
from tests.plugins.providers import wire


@pytest.mark.parametrize(("kind", "model"), [("responses", "toy"), ("openai", "gpt-5")])
async def test_a_reply_ends_at_a_stop_sequence_that_the_provider_cannot_be_given(kind, model):
    provider = wire.Provider(kind)
    asking = wire.request(model=model, inference=Inference(stop=("END",)))
    completion = await provider.ask(wire.answer(kind, ["One E", "ND two"]), asking=asking)
    assert (completion.message.text, completion.finish, completion.stop_sequence) == ("One ", "stop", "END")
    assert "".join(provider.shown.pieces) == "One "


def test_the_text_is_the_same_however_it_is_split():
    rng = random.Random(1)
    for _ in range(2000):
        text = "".join(rng.choices("abc", k=8))
        stops = ["".join(rng.choices("abc", k=rng.randint(1, 4))) for _ in range(2)]
        cut = rng.randint(0, len(text))
        results = set()
        for pieces in ([text], list(text), [text[:cut], text[cut:]]):
            stopper = StopFilter(stops)
            results.add("".join(map(stopper.feed, pieces)) + stopper.close())
        [shown] = results
        assert not any(stop in shown for stop in stops)
        assert text.startswith(shown + stopper.found) if stopper.found else shown == text
