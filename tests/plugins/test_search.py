import numpy as np
import pytest
import trio

from sixgate.gateway import Passage
from sixgate.gateway.storage import memory_tables
from sixgate.plugins.embeddings import Embedder, State
from sixgate.plugins.memory import index
from sixgate.plugins.memory.meaning import Meaning

SERVE = Meaning.serve
SUBJECTS = ["refund money reembolso", "bicycle bike", "office", "hello howdy thank okay great goodbye today"]


class Model:
    """Gives each subject a dimension, so that synonyms are near and share no word."""

    def __init__(self):
        self.name = "first"
        self.state = "ready"
        self.texts = []
        self.payers = []

    async def embed(self, texts, payer=None):
        self.texts += texts
        self.payers.append(payer)
        rows = [[any(word in text.lower() for word in each.split()) for each in SUBJECTS] for text in texts]
        vectors = np.array([[*row, not any(row)] for row in rows], np.float32)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@pytest.fixture
def model(bot, monkeypatch, tmp_path):
    model = Model()

    def create(self, host):
        self.model = model.name
        self.state = State(model.state)
        self.embed = model.embed

    async def serve(self, task_status):
        task_status.started()
        await trio.sleep_forever()

    monkeypatch.setattr(Embedder, "__init__", create)
    monkeypatch.setattr(Embedder, "serve", serve)
    monkeypatch.setattr(Embedder, "start", lambda self: None)
    monkeypatch.setattr(Meaning, "serve", serve)
    (tmp_path / "docs").mkdir()
    bot.config = "knowledge.help.folder = 'docs'\nmemory.semantic = true"
    return model


async def file(bot, *texts, source="a.md"):
    await bot.host.memory.index.file_document("help", source, [*map(Passage, texts)], replace=True)


async def embed(bot):
    assert await bot.host.shared(Meaning).catch_up()


async def found(bot, query):
    return [hit.text for hit in await bot.host.memory.search(query, documents=["help"])]


async def relevant(bot, message, *earlier):
    return [hit.text for hit in await bot.host.memory.relevant(message, earlier=earlier, documents=["help"])]


async def count_vectors(bot):
    return await bot.store.run(lambda sql: sql.execute("SELECT count(*) FROM passage_vectors").fetchone()[0])


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("退货期限是十四天", "您好，不好意思打扰一下，我想麻烦您帮我看看，我想请问一下关于退货的事"),
        ("مدة الإجازة السنوية", "اجازه"),
        ("يُسْمَحُ بِالْعَمَلِ", "العمل"),
        ("Las devoluciones se pagan en el banco", "devolución"),
        ("Die Rechnungen sind im Portal", "Rechnung"),
        ("Les commandes sont annulées par la société", "annuler"),
        ("Το κόστος των προϊόντων", "προϊόντα"),
        ("Refunds take a week", " ".join(f"filler{number}" for number in range(100)) + " refund?"),
    ],
    ids=["polite opening", "hamza", "vowel marks", "spanish", "german", "french", "greek", "long"],
)
async def test_words_are_found_in_another_form(bot, text, query):
    async with bot.running():
        await file(bot, text, "Something else")
        assert await found(bot, query) == [text]


async def test_one_languages_stem_is_not_taken_for_anothers_word(bot):
    async with bot.running():
        await file(bot, "The car is red", "Los precios de la tienda")
        assert await found(bot, "caros") == []


async def test_a_follow_up_finds_the_subject_of_the_exchange_before(bot):
    async with bot.running():
        await file(bot, "A locker costs five euros", "A bicycle costs ten euros", "A desk costs six euros")
        assert (await relevant(bot, "What does it cost?", "Can I rent a bicycle?"))[0] == "A bicycle costs ten euros"


async def test_a_new_subject_outweighs_the_exchange_before(bot):
    async with bot.running():
        await file(bot, "Lockers are downstairs", "Bicycles are outside")
        assert (await relevant(bot, "Where are the lockers?", "Any bicycles?"))[0] == "Lockers are downstairs"


@pytest.mark.parametrize("message", ["Hello!", "Many thanks", "谢谢", "What is the capital of Peru?"])
async def test_small_talk_and_other_subjects_recall_nothing(bot, message):
    async with bot.running():
        await file(bot, "Say hello to the bicycle team, with many thanks. 谢谢")
        assert await relevant(bot, message, "Can I rent a bicycle?") == []


async def test_a_greeting_does_not_hide_its_question(bot):
    async with bot.running():
        await file(bot, "Refunds take a week")
        assert await relevant(bot, "Hi, refunds?") == ["Refunds take a week"]


async def test_small_talk_is_known_by_its_meaning(bot, model):
    async with bot.running():
        await file(bot, "Write howdy on the office door")
        await embed(bot)
        assert await relevant(bot, "Howdy") == []


async def test_a_changed_document_keeps_its_order_and_embeds_only_what_is_new(stored, model):
    async with stored.running():
        await file(stored, "Refunds take a week", "The office is shut", "Old news")
        await embed(stored)
        model.texts.clear()
        await file(stored, "The office is shut", "Bicycles go outside", "Refunds take a week")
        await embed(stored)
        assert model.texts == ["Bicycles go outside"]
        passages = await stored.host.memory.index.passages("help", "a.md")
        assert [each.text for each in passages] == ["The office is shut", "Bicycles go outside", "Refunds take a week"]
        assert await count_vectors(stored) == 3
        assert (await relevant(stored, "¿Hay reembolso?"))[0] == "Refunds take a week"


async def test_removed_passages_do_not_crowd_out_the_rest(bot, model):
    async with bot.running():
        await file(bot, *(f"Refund {number}" for number in range(100)))
        await file(bot, "Refunds at the office", source="b.md")
        await embed(bot)
        await found(bot, "money")
        await file(bot)
        assert await found(bot, "money") == ["Refunds at the office"]


async def test_a_change_of_model_goes_by_words_until_passages_are_embedded_again(bot, model):
    async with bot.running():
        await file(bot, "Refunds take a week")
        await embed(bot)
    model.name = "second"
    async with bot.running():
        assert await found(bot, "money") == []
        assert await found(bot, "refund") == ["Refunds take a week"]
        await embed(bot)
        assert await found(bot, "money") == ["Refunds take a week"]


async def test_search_goes_by_words_while_the_model_fails(bot, model):
    async with bot.running():
        await file(bot, "Refunds take a week")
        await embed(bot)
        bot.host.shared(Embedder).state = State("failing")
        [hit] = await bot.host.memory.search("refund", documents=["help"])
        assert hit.meaning is None


async def test_a_persons_vectors_serve_only_them_and_are_erased_with_them(stored, model):
    async with stored.running():
        memory = stored.host.memory
        await stored.ask("My bicycle is red")
        await memory.commit("test:ann", "fact", "Ann has a bicycle", "test:ann")
        await memory.commit("test:bob", "fact", "Bob is at the office", "test:bob")
        await memory.search("", owner="test:ann")
        await embed(stored)
        hits = await memory.search("bike", scopes=["test:ann"], owner="test:ann")
        assert {hit.kind for hit in hits if hit.meaning > 0.9} == {"thought", "said"}
        assert "bicycle" not in repr(await memory.search("bike", scopes=["test:bob"], owner="test:bob"))
        await stored.ask("/forget everything")
        assert await count_vectors(stored) == 1


async def test_thoughts_are_not_embedded_unless_asked(bot, model):
    bot.config = "knowledge.help.folder = 'docs'"
    async with bot.running():
        await bot.host.memory.commit("test:ann", "fact", "Ann has a bicycle", "test:ann")
        await embed(bot)
        await bot.host.memory.search("bike", scopes=["test:ann"])
    assert model.texts == []


async def test_what_an_earlier_version_indexed_is_indexed_again(bot, autojump_clock):
    def outdate(sql):
        memory_tables.unindex(sql, "1 = 1")
        sql.execute("UPDATE passages SET terms = 'old'")
        sql.execute("INSERT INTO passage_index (rowid, terms) SELECT id, terms FROM passages")
        sql.execute("UPDATE shelves SET outdated = added")

    where = {"scopes": ["test:ann"], "owner": "test:ann", "documents": ["help"], "limit": 100}
    async with bot.running():
        await file(bot, *(f"Pelican {number}" for number in range(40)))
        await bot.ask("A pelican")
        await bot.host.memory.commit("test:ann", "fact", "Ann has a pelican", "test:ann")
        await bot.host.memory.search("", **where)
        await bot.store.run(outdate)
        assert await bot.host.memory.search("pelican", **where) == []
    async with bot.running():
        await trio.sleep(10)
        assert len(await bot.host.memory.search("pelican", **where)) == 42


async def test_progress_counts_the_passages_that_have_a_vector(bot, model):
    async with bot.running():
        await file(bot, "Refunds take a week")
        await embed(bot)
        await file(bot, "The office is shut", source="b.md")
        assert await bot.host.shared(Meaning).progress("help") == (1, 2)


async def test_new_passages_are_embedded_in_the_background(bot, model, monkeypatch, autojump_clock):
    monkeypatch.setattr(Meaning, "serve", SERVE)
    async with bot.running():
        await trio.sleep(5)
        await bot.use("remember", text="Ann has a bicycle")
        await trio.sleep(5)
        await bot.ask("/new")
        await bot.ask("Where is my bike?")
        assert "Ann has a bicycle" in repr(bot.model.requests[-1])
        assert model.payers[-1].origin.sender == "test:ann"


async def test_a_vague_follow_up_is_not_taken_for_small_talk(bot, model):
    async with bot.running():
        await file(bot, "Refunds take a week")
        await embed(bot)
        assert await relevant(bot, "Howdy, a week?", "Tell me about refunds") == ["Refunds take a week"]


async def test_a_key_word_in_the_middle_of_a_long_question_is_found(bot):
    fillers = [f"filler{number}" for number in range(120)]
    async with bot.running():
        await file(bot, "Refunds take a week", "Something else")
        assert await found(bot, " ".join([*fillers[:60], "refund", *fillers[60:]])) == ["Refunds take a week"]


@pytest.mark.parametrize("query", ["reset router password", "reset router password tomorrow"])
async def test_an_old_passage_whose_words_are_each_common_is_found(stored, monkeypatch, query):
    monkeypatch.setattr(index, "NEWEST_POSTINGS", 20)
    newer = [f"{word} note{number}" for number in range(30) for word in ("Reset", "Router", "Password")]
    async with stored.running():
        await file(stored, "Reset the router password here", *newer)
        assert (await found(stored, query))[0] == "Reset the router password here"


def pasted(middle, lines=400):
    """A paste of far more characters and keywords than one query holds, with something in its middle."""
    log = [f"Worker node{number} wrote block{number} to the office disk." for number in range(lines)]
    return "\n".join([*log[: lines // 2], middle, *log[lines // 2 :]])


@pytest.mark.parametrize("lines", [400, 6000])
@pytest.mark.parametrize("middle", ["How long does a refund take?", "Refund wanted"])
async def test_words_in_the_middle_of_a_long_paste_are_found(stored, middle, lines):
    async with stored.running():
        await file(stored, "Refunds take a week", "Something else")
        assert await found(stored, pasted(middle, lines)) == ["Refunds take a week"]


@pytest.mark.parametrize("middle", ["How long does a refund take?", "how do refunds work", "A refund is late. Why?"])
async def test_a_question_is_not_outvoted_by_the_paste_around_it(bot, middle):
    like_the_paste = [" ".join(f"node{number} block{number}" for number in range(n, n + 9)) for n in range(0, 180, 9)]
    async with bot.running():
        await file(bot, "Refunds take a week", *like_the_paste)
        assert "Refunds take a week" in (await found(bot, pasted(middle)))[:2]


@pytest.mark.parametrize("middle", ["¿Cuándo llega mi reembolso?", "Quiero mi reembolso"])
async def test_the_middle_of_a_long_paste_is_found_by_meaning_at_a_bounded_cost(bot, model, monkeypatch, middle):
    embed_whole = model.embed

    async def embed_ends(texts, payer=None):
        return await embed_whole([text if len(text) <= 500 else text[:250] + text[-250:] for text in texts], payer)

    monkeypatch.setattr(model, "embed", embed_ends)
    async with bot.running():
        await file(bot, "Refunds take a week", "A bicycle")
        await embed(bot)
        model.texts.clear()
        hits = await bot.host.memory.search(pasted(middle), documents=["help"])
    assert (hits[0].text, round(hits[0].meaning, 1)) in {("Refunds take a week", 1), ("Refunds take a week", 0.7)}
    assert sum(map(len, model.texts)) <= 2000


@pytest.mark.parametrize("word", ["refund", "bicycle"])
async def test_the_middle_and_the_end_of_a_long_text_are_indexed(bot, word):
    text = f"{pasted('I need a refund', 1000)} Take the bicycle."
    async with bot.running():
        await file(bot, text, "Something else")
        assert await found(bot, word) == [text]
