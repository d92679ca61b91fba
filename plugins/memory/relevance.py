"""Which passages of the documents bear on a message, given what was said just before it."""

from collections.abc import Sequence

from sixgate.gateway import Hit, Turn
from sixgate.plugins.memory.meaning import Meaning
from sixgate.plugins.memory.terms import keywords_of, words_of

_LEAST_COVERAGE = 0.12  # about one telling word of a long question
_LEAST_MEANING = 0.3  # unrelated sentences seldom come nearer than this
_COURTESY_CHARACTERS = 1000

# Greetings, thanks, assent and farewells, as `words_of` spells them.
_COURTESIES = frozenset(
    words_of("""
        hi hello hey greetings good morning afternoon evening night thanks thank thx cheers please ok okay yes yeah sure
        great nice cool perfect fine bye goodbye hola buenos buenas dias tardes gracias vale adios bonjour bonsoir salut
        merci hallo guten morgen danke tschüss ciao buongiorno grazie olá obrigado obrigada bedankt hej tack merhaba
        teşekkürler привет здравствуйте спасибо пока مرحبا شكرا नमस्ते धन्यवाद
        你好 您好 谢谢 好的 再见 こんにちは ありがとう 안녕하세요 감사합니다
    """)
)
# What people add to a courtesy, though none of it is one alone.
_FILLERS = frozenset(
    words_of("really very much lot help helpful useful appreciate appreciated awesome excellent everyone day works")
)
# What a message is compared with when there is a model, which carries them over to other words and languages.
_SMALL_TALK = (
    "Hello!",
    "How are you today?",
    "Thank you very much.",
    "Okay, I understand.",
    "That is great!",
    "Goodbye, have a nice day.",
)


def bears(hit: Hit) -> bool:
    """Whether a hit has enough in common with its query to be recalled unasked."""
    return hit.coverage >= _LEAST_COVERAGE or (hit.meaning or 0) >= _LEAST_MEANING


def is_courtesy(message: str) -> bool:
    """Whether a message is a greeting or thanks and hardly more. With a question mark, one other word is enough."""
    if len(message) > _COURTESY_CHARACTERS:
        return False
    words = keywords_of(message)[0]
    others = [word for word in words if word not in _COURTESIES and word not in _FILLERS]
    return not _COURTESIES.isdisjoint(words) and len(others) <= (0 if _asks(message) else 1)


async def relevant(hits: Sequence[Hit], message: str, earlier: str, meaning: Meaning, payer: Turn | None) -> list[Hit]:
    """The hits, unless none bears on the message or it is nearer to small talk than to any of them."""
    if not any(map(bears, hits)):
        return []
    if earlier and _asks(message):  # a follow-up, such as "Why is that?", is as vague as small talk
        return list(hits)
    cosines = [hit.meaning for hit in hits if hit.meaning is not None]
    if cosines and await meaning.likeness(message, _SMALL_TALK, payer) > max(cosines):
        return []
    return list(hits)


def _asks(message: str) -> bool:
    return any(mark in message for mark in "?\uff1f\u061f")
