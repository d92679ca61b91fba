"""From text to the terms that search compares.

A passage is stemmed in its own language. A query is too short to tell its language by, so each of its words is looked
for as every language on the shelf would stem it.
"""

import functools
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

lazy import Stemmer  # type: ignore[import-not-found, unused-ignore]

from sixgate.gateway.text import normalized
from sixgate.plugins.memory.languages import COMMON_WORDS, ENGLISH, language_of, language_of_script

_UNSPACED = r"\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # Thai, Japanese, Chinese and Korean
_WORD = rf"([{_UNSPACED}]+)|((?:[^\W_{_UNSPACED}]|[\u0900-\u0dff])+)"  # slow to compile, so left until it is used
# What writers put in or leave out as they like: accents, Hebrew points, and Arabic vowels, hamza and tatweel.
_OPTIONAL_MARKS = re.compile(r"(?<=[a-z])[\u0300-\u036f]+|[\u0591-\u05bd\u05bf\u05c1\u05c2\u0640\u064b-\u065f\u0670]+")
# Alef wasla, alef maksura, teh marbuta, Persian yeh and kaf, and the dotless i, each as the letter typed in its place.
_SPELLINGS = str.maketrans("\u0671\u0649\u0629\u06cc\u06a9\u0131", "\u0627\u064a\u0647\u064a\u0643i")
# The article, alone or after a one-letter word. Snowball cuts other endings when it finds one, so it goes first.
_ARABIC_ARTICLE = re.compile(r"^(?:[\u0648\u0641]?[\u0628\u0643]?\u0627\u0644|\u0648?\u0644\u0644)(?=...)")
_LONGEST_WORD = 40
# A stemmer only cuts endings.
_IRREGULAR = """
    ate:eat began:begin bought:buy broke:break brought:bring built:build came:come caught:catch children:child
    chose:choose drew:draw drove:drive felt:feel flew:fly forgot:forget found:find gave:give given:give gone:go got:get
    grew:grow heard:hear held:hold kept:keep knew:know lost:lose made:make met:meet paid:pay ran:run said:say sang:sing
    saw:see seen:see sent:send sold:sell spent:spend spoke:speak taken:take taught:teach thought:think told:tell
    took:take went:go won:win wore:wear written:write wrote:write
"""
_BASE_FORMS = dict(pair.split(":") for pair in _IRREGULAR.split())


def words_of(text: str) -> list[str]:
    """A text's words in one spelling. Scripts without spaces give each character and each pair."""
    text = text.casefold()
    if not text.isascii():
        text = normalized(text, without=_OPTIONAL_MARKS)[: 2 * len(text)].translate(_SPELLINGS)
    words: list[str] = []
    for run, word in re.findall(_WORD, text):
        words += [*run, *map("".join, pairwise(run))] if run else [word[:_LONGEST_WORD]]
    return words


def keywords_of(text: str) -> tuple[list[str], str]:
    """The words that are worth searching for, and the language of those in the Latin script."""
    words = words_of(text)
    language = language_of(words)
    common = COMMON_WORDS[ENGLISH] | COMMON_WORDS[language]
    return [word for word in words if word not in common], language


def term_of(word: str, language: str) -> str:
    """A word's stem. One language's stem can be another's word, so in the Latin script it names its language."""
    if by_script := language_of_script(word):
        return str(_stemmer(by_script).stemWord(_ARABIC_ARTICLE.sub("", word)))
    if language == ENGLISH or word[0] >= "\u0250":
        return str(_stemmer(ENGLISH).stemWord(_BASE_FORMS.get(word, word)))
    stem = _stemmer(language).stemWord(word)
    if language == "french":  # without its accent, a participle's ending is not cut whole
        stem = stem.removesuffix("e")
    return f"{language}:{stem}"


def terms_of(text: str) -> list[str]:
    """A text's terms where no language is known, as for names, with Latin words stemmed as English."""
    return [term_of(word, ENGLISH) for word in keywords_of(text)[0]]


def outer_keywords(text: str, limit: int) -> list[str]:
    """A text's keywords, each once. If there are too many, those at its two ends."""
    words = list(dict.fromkeys(keywords_of(text)[0]))
    if len(words) > limit:  # a lone character says little that the pairs beside it do not
        words = [word for word in words if len(word) > 1]
    return words if len(words) <= limit else words[: limit // 2] + words[-limit // 2 :]


def query_terms(words: Sequence[str], languages: Sequence[str]) -> list[tuple[str, ...]]:
    """For each word, its term in each language."""
    forms = (tuple(dict.fromkeys(term_of(word, language) for language in (ENGLISH, *languages))) for word in words)
    return list({each[0]: each for each in forms}.values())


@functools.cache
def _stemmer(language: str) -> Any:
    return Stemmer.Stemmer(language, 0)  # its cache saves little, and makes a text of rare words four times slower
