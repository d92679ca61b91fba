"""Windows, output limits, vision and prices, from the dated table in models.csv."""

import csv
import functools
from pathlib import Path

from msgspec import structs

from sixgate.gateway import ModelFacts, Price
from sixgate.plugins.providers.names import bare
from sixgate.plugins.providers.presets import Preset
from sixgate.plugins.providers.settings import ChatSettings

TABLE = Path(__file__).with_name("models.csv")

# Nobody can run these vendors' models with a smaller window, so under their names a proxy serves the real thing.
_CLOSED_WEIGHTS = {"gpt-": "openai", "o": "openai", "claude-": "anthropic", "gemini-": "gemini", "grok-": "xai"}


def describe(name: str, preset: Preset, url: str, settings: ChatSettings) -> ModelFacts:
    if preset.self_hosted:
        return ModelFacts(
            context_tokens=settings.context_tokens or preset.context_tokens, price=Price(input=0, output=0)
        )
    facts = _models_of(preset.name).get(_key(name)) if preset.is_vendor_at(url) else None
    if facts is None:
        facts = _served_by_another(name, preset)
        facts = structs.replace(facts, price=None, context_tokens=settings.context_tokens or facts.context_tokens)
    return structs.replace(facts, tools=True) if settings.text_tools else facts


def _served_by_another(name: str, preset: Preset) -> ModelFacts:
    name = bare(name)
    vendor = next((vendor for start, vendor in _CLOSED_WEIGHTS.items() if name.startswith(start)), preset.name)
    return (vendor and _models_of(vendor).get(_key(name))) or ModelFacts()


def _key(name: str) -> str:
    """OpenRouter writes `claude-opus-4.8`, and Google `models/gemini-2.5-pro`."""
    return name.lower().removeprefix("models/").replace(".", "-")


@functools.cache
def _models_of(vendor: str) -> dict[str, ModelFacts]:
    with TABLE.open(encoding="utf-8") as table:
        rows = csv.reader(line for line in table if line.startswith(f"{vendor},"))
        return {_key(name): _facts(*figures) for _, name, *figures in rows}


def _facts(context: str, output: str, tools: str, vision: str, *prices: str) -> ModelFacts:
    known = {field: float(price) for field, price in zip(Price.__struct_fields__, prices, strict=True) if price}
    return ModelFacts(
        context_tokens=int(context),
        output_tokens=int(output) if output else None,
        tools=tools == "yes" if tools else None,
        vision=vision == "yes",
        price=Price(**known) if known else None,
    )
