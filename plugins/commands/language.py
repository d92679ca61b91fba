"""`/language`, and `sixgate notices`."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import AsyncGenerator

from sixgate.gateway import AUTO, AdminCommand, CommandCall, Host, Refused, notice

# Each is named in itself, since whoever needs the list may not read the language that it comes in.
_NAMES = {"de": "Deutsch", "en": "English", "es": "Español", "pt": "Português", "ru": "Русский", "zh": "中文"}


async def choose(host: Host, call: CommandCall) -> str:
    """Answer `/language`."""
    catalogue, languages, message = host.config.catalogue, host.people.languages, call.message
    wanted = call.argument.strip("`").lower()
    if wanted == AUTO:
        await languages.choose(message.sender, "")
        return notice("My notices follow the language of your app again.")
    by_name = {name.lower(): code for code, name in _NAMES.items()}
    if chosen := catalogue.find(by_name.get(wanted, wanted)):
        await languages.choose(message.sender, chosen)
        language = _NAMES.get(chosen, chosen)
        return notice(t"My notices to you are now in {language}.")
    listing = "\n".join(f"- `{code}` {_NAMES.get(code, '')}".rstrip() for code in sorted(catalogue.languages))
    if wanted:
        raise Refused(notice("I do not have that language. Name one of these:") + f"\n\n{listing}")
    current = languages.of(message.sender, message.language)
    advice = notice(t"Yours is `{current}`. Choose with `/language CODE`, or follow your app with `/language auto`.")
    return f"{listing}\n\n" + advice


async def _notices(host: Host, args: Namespace) -> AsyncGenerator[str]:
    wanted = " ".join(args.words).lower()
    found = [english for english in host.config.catalogue.notices if wanted in english.lower()]
    for english in found:
        yield json.dumps(english, ensure_ascii=False)  # which is also how TOML and YAML quote a key
    if not found:
        yield "No notice has those words."


def _arguments(parser: ArgumentParser) -> None:
    parser.add_argument("words", nargs="*", help="list only the notices that have these words")


ADMIN = [AdminCommand("notices", "list the notices that the config can reword", _notices, _arguments)]
