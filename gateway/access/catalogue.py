"""The wording of notices in each language: from the config, else from gettext's `.po` files, else English."""

import gettext
import io
from collections.abc import Iterable, Mapping
from functools import cache, cached_property, partial
from pathlib import Path
lazy import difflib

lazy import polib

from sixgate.gateway.values.errors import ConfigError
from sixgate.gateway.values.notices import PLACEHOLDER, Notice, NoticeSettings, Phrase, in_english, worded
from sixgate.gateway.values.text import child_key, suggestion

ENGLISH = "en"
TEMPLATE = "notices.pot"
BUNDLED = Path(__file__).parents[1] / "locales"


class Catalogue:
    """`config.catalogue`: every notice and its translations. A language's file is read when it is first needed."""

    def __init__(self, settings: NoticeSettings, folders: Iterable[Path] = ()) -> None:
        self._folders = [*folders, BUNDLED]
        self.default = ENGLISH
        """The language of anyone whose own is not known."""
        if settings.language != ENGLISH:
            self.default = self._required(settings.language, "notices.language")
        self._reworded = self._checked(settings.reword, "notices.reword")
        self._reworded_in: dict[str, dict[str, str]] = {}
        for language, table in settings.reword_in.items():
            key = child_key("notices.reword_in", language)
            self._reworded_in.setdefault(self._required(language, key), {}).update(self._checked(table, key))

    @cached_property
    def languages(self) -> dict[str, list[Path]]:
        """The files of each language, by its code in lower case."""
        files: dict[str, list[Path]] = {ENGLISH: []}
        for folder in self._folders:
            for file in sorted(folder.glob("*.po")):
                files.setdefault(_code(file.stem), []).append(file)
        return files

    @cached_property
    def notices(self) -> dict[str, set[str]]:
        """The English of every notice, in each of its forms, with the names of its placeholders."""
        found: dict[str, set[str]] = {}
        for template in (file for folder in self._folders for file in folder.glob(TEMPLATE)):
            for entry in polib.pofile(str(template)):
                names = set(PLACEHOLDER.findall(entry.msgid + entry.msgid_plural))
                found |= {form: names for form in (entry.msgid, entry.msgid_plural) if form}
        return found

    def find(self, tag: str) -> str:
        """The language that serves a tag such as `pt-BR`, or an empty string."""
        code = _code(tag)
        return next((each for each in (code, code.partition("-")[0]) if each in self.languages), "")

    def translate(self, text: str, language: str) -> str:
        """A plain string, with the notices in a text put into one of `languages`."""
        if not isinstance(text, Notice) or (language == ENGLISH and not (self._reworded or self._reworded_in)):
            return str(text)
        return worded(text, partial(self._wording, language))

    def _wording(self, language: str, phrase: Phrase) -> str:
        english = in_english(phrase)
        if reworded := self._reworded_in.get(language, {}).get(english) or self._reworded.get(english):
            return reworded
        if language == ENGLISH and not self.languages[ENGLISH]:
            return english
        translations = _translations(tuple(self.languages[language]))
        if phrase.english_plural:
            return translations.ngettext(phrase.english, phrase.english_plural, phrase.number)
        return translations.gettext(phrase.english)

    def _required(self, tag: str, key: str) -> str:
        if language := self.find(tag):
            return language
        raise ConfigError(f"there is no language `{tag}`; {suggestion(tag, self.languages)}", key=key)

    def _checked(self, table: Mapping[str, str], key: str) -> dict[str, str]:
        for english, wording in table.items():
            where = child_key(key, english)
            if english not in self.notices:
                # Someone who quotes only the beginning of a long notice is far from it, by any measure of likeness.
                close = [each for each in self.notices if english.lower() in each.lower()]
                close = difflib.get_close_matches(english, self.notices, n=1) or close
                guess = f"did you mean {close[0]!r}? " if close else ""
                raise ConfigError(f"no notice reads like this; {guess}`sixgate notices` lists them", key=where)
            if not wording.strip():
                raise ConfigError("a notice cannot be empty", key=where)
            if unknown := sorted(set(PLACEHOLDER.findall(wording)) - self.notices[english]):
                advice = suggestion(unknown[0], self.notices[english])
                raise ConfigError(f"this notice has no placeholder `{unknown[0]}`; {advice}", key=where)
        return dict(table)


def _code(tag: str) -> str:
    return tag.strip().lower().replace("_", "-")


@cache
def _translations(files: tuple[Path, ...]) -> gettext.NullTranslations:
    """Compiled in memory, so that a checkout needs no build step. The first file that has a notice gives it."""
    chain = gettext.NullTranslations()
    for file in files:
        chain.add_fallback(gettext.GNUTranslations(io.BytesIO(polib.pofile(str(file)).to_binary())))
    return chain
