import trio

from sixgate.plugins.handoff.records import TOPIC
from tests.erasing import until
from tests.gateway.test_stores import pair, started_at_once  # noqa: F401 (`pair` is a fixture)


async def test_a_handoff_holds_across_two_daemons(pair):  # noqa: F811
    hung = trio.Event()

    async def hang(request):
        hung.set()
        await trio.sleep_forever()

    texts = pair[0].channel.texts

    async def arrival(chat, words):
        while not any(words in text for text in texts(chat)):
            await trio.sleep(0.02)

    async with started_at_once(pair, 'handoff.chat = "test:team"') as (a, b):
        a.model.will(hang)
        await a.send("Delete my account", id="a1")
        await hung.wait()
        await b.send("/takeover test:ann", "owner", id="b1")
        await arrival("team", "Delete my account")
        await a.send("Order 77", id="a2")
        await arrival("team", "Order 77")
        await b.send("/reply test:ann Deleted.", "owner", id="b2")
        await arrival("ann", "Deleted.")
        assert "test:ann" in await a.admin("handoffs")
        await a.admin("handoffs release test:ann")
        await arrival("ann", "the bot again")
    assert sum("Order 77" in text for text in texts("team")) == 1
    assert len(texts("ann")) == 3
    assert len(a.model.requests) == 1


async def test_a_turn_that_began_before_its_daemon_heard_of_a_takeover_is_stopped(pair, monkeypatch):  # noqa: F811
    hung = trio.Event()

    async def hang(request):
        hung.set()
        await trio.sleep_forever()

    def is_told(chat, words):
        return any(words in text for text in pair[0].channel.texts(chat))

    async with started_at_once(pair, 'handoff.chat = "test:team"') as (a, b):
        await a.ask("Hello", id="a1")
        a.model.will(hang)
        hear = a.host.store._heard
        monkeypatch.setattr(a.host.store, "_heard", lambda topic, news: topic == TOPIC or hear(topic, news))
        await b.admin("handoffs takeover test:ann")
        await a.send("Order 77", id="a2")
        await hung.wait()
        hear(TOPIC, b.host.node.id)
        await until(lambda: is_told("team", "Order 77"))
