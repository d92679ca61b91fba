"""`sixgate init`."""

import getpass
import itertools
import os
import re
import secrets
import shlex
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import trio
lazy import tomlkit

from sixgate.gateway import (
    Channel,
    ChannelSetup,
    Config,
    ConfigError,
    Incoming,
    Runtime,
    SessionKey,
    SetupQuestion,
    SixgateError,
)
from sixgate.gateway.concurrency import ungrouped
from sixgate.gateway.operating import config_path
from sixgate.gateway.text import redacted, suggestion
from sixgate.plugins.setup.doctor import explained, try_model
from sixgate.plugins.setup.templates import TEMPLATES, Template

_PAIRING_SECONDS = 600
_SUGGESTED = {"anthropic": "claude-sonnet-5-5"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = (
        "Whatever no option gives is asked for. A script should pass --provider, --model, --monthly-cap and --channel, "
        "and write the secrets to standard input, one to a line: the key, then the bot's tokens."
    )
    parser.add_argument("--template", choices=[*TEMPLATES, "minimal"], help="the config to start from")
    parser.add_argument(
        "--provider", help="the model provider, such as anthropic, openai, gemini, openrouter or ollama"
    )
    parser.add_argument("--base-url", help="the model server's URL, if it is not the provider's own")
    parser.add_argument("--model", help="the model's name at that provider")
    parser.add_argument("--channel", metavar="PLATFORM", help="the chat platform, such as telegram, or `none`")
    parser.add_argument("--api-base", help="the chat server's URL, if it is not the platform's own")
    parser.add_argument(
        "--owner", metavar="ID", help="your id on the platform (default: learn it from a message to the bot)"
    )
    parser.add_argument("--monthly-cap", metavar="USD", help="the most to spend in a month, or `none`")
    parser.add_argument(
        "--price",
        nargs=2,
        metavar=("INPUT", "OUTPUT"),
        help="US dollars per million tokens, which a cap needs if the model's price is not known",
    )


async def run(args: Namespace) -> int:
    path = config_path(args.config).absolute()
    if path.exists() or path.suffix != ".toml":
        raise SixgateError(f"{path} exists already or is not a .toml file; name a new one with --config")
    draft = _Draft(path.parent)
    await _until_it_works(partial(draft.choose_template, args))
    await _until_it_works(partial(draft.choose_model, args))
    await _until_it_works(partial(draft.choose_cap, args))
    await _until_it_works(partial(draft.choose_channel, args))
    draft.write(path)
    option = f" --config {shlex.quote(str(path))}" if args.config else ""
    print(f"Wrote {path}. Start the bot with `sixgate run{option}`.")
    print(f"To keep it running, use `sixgate service install{option}`.")
    return 0


async def _until_it_works(step: Callable[[], Awaitable[None]]) -> None:
    for tries_left in reversed(range(3 if sys.stdin.isatty() else 1)):
        try:
            with ungrouped():
                await step()
            return
        except SixgateError as error:
            if not tries_left:
                raise
            print(f"That did not work: {redacted(str(error))}")


def _ask(question: str, default: str = "", *, secret: bool = False) -> str:
    prompt = f"{question} [{default}]: " if default else f"{question}: "
    try:
        return (getpass.getpass if secret and sys.stdin.isatty() else input)(prompt).strip() or default
    except EOFError:
        raise SixgateError(f"no answer to: {question}") from None


def _in_options(error: ConfigError, provider: str) -> str:
    """There is no file yet whose keys the operator could change."""
    if error.key.endswith(".kind"):
        fix = "for a proxy or a compatible server, pass `--provider openai` (or `anthropic`) with `--base-url`"
        return f"there is no provider called {provider}; {fix}"
    if "`api_key`" in error.problem:
        return f"{provider} needs an API key"
    return error.problem.replace("`base_url`", "`--base-url`")


def _ask_template() -> str:
    """Only a person is asked, so that a script's answers keep their order."""
    if not sys.stdin.isatty():
        return "minimal"
    for template in TEMPLATES.values():
        print(f"  {template.name:20}{template.summary}")
    print(f"  {'minimal':20}has only a model, a cap and a bot")
    return _ask("Which config do you want to start from?", "minimal").lower()


def _ask_price(model: str) -> list[str]:
    """Only a person is asked. On a pipe the next line is a bot's token."""
    unknown = f"a cap needs the price of {model}, which is not known at this address"
    if not sys.stdin.isatty():
        fix = "pass `--price INPUT OUTPUT`, in US dollars per million tokens, or `--monthly-cap none`"
        raise SixgateError(f"{unknown}; {fix}")
    print(f"One more thing: {unknown}.")
    return [_ask(f"US dollars per million {kind} tokens") for kind in ("input", "output")]


def _dollars(answer: str) -> float:
    if not re.fullmatch(r"\$?[0-9]*\.?[0-9]+", answer):
        raise SixgateError("expected a number of US dollars, such as 20 or 0.25")
    return float(answer.removeprefix("$"))


class _Draft:
    """The config so far. Nothing is written until every step has worked."""

    def __init__(self, folder: Path) -> None:
        self._secrets_folder = folder / "secrets"
        self._table: dict[str, Any] = {}
        self._secrets: dict[str, str] = {}
        self._template: Template | None = None

    async def choose_template(self, args: Namespace) -> None:
        name = args.template or _ask_template()
        choices = [*TEMPLATES, "minimal"]
        if name not in choices:
            raise SixgateError(f"there is no template called `{name}`; {suggestion(name, choices)}")
        self._template = TEMPLATES.get(name)
        if self._template and self._template.platform:
            platform = self._template.platform
            if args.channel and args.channel.lower() != platform:
                raise SixgateError(f"the template {name} works only with `--channel {platform}`")
            args.channel = platform

    async def choose_model(self, args: Namespace) -> None:
        name = (
            args.provider or _ask("Provider (anthropic, openai, gemini, openrouter, ollama, …)", "anthropic")
        ).lower()
        model = args.model or _ask("Model", _SUGGESTED.get(name, ""))
        provider = {"base_url": args.base_url} if args.base_url else {}
        if key := _ask("API key (empty if it needs none)", secret=True):
            provider["api_key"] = self._kept(f"{name}_api_key", key)
        self._table = {"providers": {name: provider}, "agents": {"default": {"model": f"{name}/{model}"}}}
        try:
            runtime = self._runtime()
        except ConfigError as error:
            raise ConfigError(_in_options(error, name)) from None
        async with runtime:
            if problems := await try_model(runtime.host, runtime.host.models.all()[0]):
                raise SixgateError(problems[0].replace("`base_url`", "`--base-url`"))
        print("The model answers.")

    async def choose_cap(self, args: Namespace) -> None:
        cap = args.monthly_cap or _ask("The most that it may spend in a month, in US dollars, or none", "20")
        budget = None if cap.lower() == "none" else {"usd_per_month": _dollars(cap)}
        model = self._runtime().host.models.all()[0]
        price = args.price
        if budget and not price and model.price is None:
            price = _ask_price(model.id)
        if price:
            self._table["models"] = {model.id: {"price": {"input": _dollars(price[0]), "output": _dollars(price[1])}}}
        if budget:
            self._table["budget"] = budget

    async def choose_channel(self, args: Namespace) -> None:
        self._table.pop("channels", None)
        offers = self._config().registry.named("sixgate_channel_setups")
        setups: dict[str, ChannelSetup] = {kind: offer.value for kind, offer in offers.items()}
        choices = [*setups, "none"]
        suggested = next((kind for kind, setup in setups.items() if setup.suggested), choices[0])
        name = (args.channel or _ask(f"Chat platform ({', '.join(choices)})", suggested)).lower()
        if name not in choices and args.channel:
            raise SixgateError(f"no plugin sets up the platform `{name}`; {suggestion(name, choices)}")
        if name not in choices:
            # The answer is not repeated, since it may be a token that came one question early.
            raise SixgateError(f"expected a chat platform ({', '.join(choices)}); name one, or pass --channel")
        if name == "none":
            return
        setup = setups[name]
        table = {setup.server_key: args.api_base} if args.api_base else {}
        table |= {each.key: self._answer(name, each) for each in setup.questions if each.key not in table}
        self._table["channels"] = {name: table}
        try:
            runtime = self._runtime()
        except ConfigError as error:
            raise SixgateError(error.problem) from None  # there is no file yet whose key it could name
        async with runtime, runtime.host.channels[name].closing() as channel:
            try:
                await channel.connect()
            except Exception as error:
                raise SixgateError(explained(error)) from None
            print("The bot connects.")
            if advice := channel.setup_advice():
                print(advice)
            owner = (
                runtime.host.people.permissions.roster.id_of(args.owner)
                if args.owner
                else await _Pairing().learn(channel)
            )
        self._table["permissions"] = {"owners": [owner]}
        print(f"The owner is {owner}.")

    def write(self, path: Path) -> None:
        config = self._template.filled_in(self._table) if self._template else self._table
        heading = "" if self._template else "# Each reference is to a file in the folder `secrets`.\n\n"
        text = heading + tomlkit.dumps(config)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._secrets_folder.mkdir(mode=0o700, exist_ok=True)
            for name, value in self._secrets.items():
                if f"${{{name}}}" in text:  # the others are from tries that failed
                    (self._secrets_folder / name).touch(mode=0o600)
                    (self._secrets_folder / name).write_text(value)
            for name, source in config.get("knowledge", {}).items():
                documents = path.parent / source["folder"]
                documents.mkdir(exist_ok=True)
                print(f"Put the documents for `{name}` in {documents}.")
            path.write_text(text)
        except OSError as error:
            raise SixgateError(f"cannot write {error.filename}: {error.strerror}") from None

    def _kept(self, name: str, secret: str) -> str:
        usual = re.sub(r"\W", "_", name).upper()
        names = itertools.chain([usual], (f"{usual}_{number}" for number in itertools.count(2)))
        free = next(each for each in names if self._is_free(each, secret))
        self._secrets[free] = secret
        return f"${{{free}}}"

    def _is_free(self, name: str, secret: str) -> bool:
        """A file of this name may be another config's, and a variable would win over the secret that was tested."""
        return not (self._secrets_folder / name).exists() and os.environ.get(name, "") in ("", secret)

    def _answer(self, kind: str, question: SetupQuestion) -> str:
        answer = _ask(question.text, question.default, secret=question.secret)
        return self._kept(f"{kind}_{question.key}", answer) if question.secret else answer

    def _config(self) -> Config:
        return Config(self._table, environ=self._secrets)

    def _runtime(self) -> Runtime:
        return Runtime(self._config())


class _Pairing:
    """An inbox that waits for one code. Anyone can write to a new bot, so the first message proves nothing."""

    def __init__(self) -> None:
        self._code, self._sender, self._scope = f"{secrets.randbelow(10**8):08}", "", trio.CancelScope()

    async def learn(self, channel: Channel[Any]) -> str:
        print(f"Send this to the bot, from your own account: {self._code}", flush=True)
        with trio.move_on_after(_PAIRING_SECONDS), self._scope:
            await channel.listen(self)
        if not self._sender:
            raise SixgateError("the code did not arrive; pass your id with --owner")
        return self._sender

    async def accept(self, messages: Sequence[Incoming]) -> None:
        for message in messages:
            if message.private and self._code in message.text and not self._sender:
                self._sender = message.sender
                self._scope.relative_deadline = 0.5  # time to acknowledge it, so that the daemon does not answer it

    async def rate(self, session: SessionKey, sender: str, shown_as: str, *, good: bool, private: bool) -> None:
        pass

    async def has_addressed(self, session: SessionKey, sender: str) -> bool:
        return False

    def alive(self) -> None:
        pass
