"""What is known of a model without asking its provider: its row in the table, or else its family's."""

from msgspec import structs

from sixgate.gateway import ModelDescription, Price
from sixgate.plugins.providers import families, table
from sixgate.plugins.providers.names import bare
from sixgate.plugins.providers.presets import Preset
from sixgate.plugins.providers.settings import ChatSettings

# Nobody can run these vendors' models with a smaller window, so under their names a proxy serves the real thing.
_CLOSED_WEIGHTS = {"gpt-": "openai", "o": "openai", "claude-": "anthropic", "gemini-": "gemini", "grok-": "xai"}


def describe(name: str, preset: Preset, url: str, settings: ChatSettings) -> ModelDescription:
    if preset.self_hosted:
        return ModelDescription(
            context_tokens=settings.context_tokens or preset.context_tokens, price=Price(input=0, output=0)
        )
    at_vendor = preset.is_vendor_at(url)
    model = table.find(preset.name, name) if at_vendor else None
    if model is None:
        model = _unlisted(name, preset, at_vendor=at_vendor)
        model = structs.replace(model, context_tokens=settings.context_tokens or model.context_tokens)
    else:
        model = structs.replace(model, priced_tokens=model.context_tokens)
    return structs.replace(model, tools=True) if settings.text_tools else model


def _unlisted(name: str, preset: Preset, *, at_vendor: bool) -> ModelDescription:
    """The table has no row for the model at this host."""
    maker = next((vendor for start, vendor in _CLOSED_WEIGHTS.items() if bare(name).startswith(start)), preset.name)
    same = table.find(maker, bare(name))
    # The table has too few of OpenRouter's models to bound a price, and OpenRouter can be asked.
    if at_vendor and preset.name != "openrouter":
        listed = table.models_of(preset.name)
        if family := families.family_of(name, listed) or families.wider_family_of(name, listed):
            model = structs.replace(same, assumed_from=bare(name)) if same else families.nearest(name, family)
            return structs.replace(model, price=families.highest_price(family.values()), price_changes=())
    # Another host sets its own prices, and a name there that is only roughly familiar may be any model.
    if same is None and maker != "openrouter" and (family := families.family_of(name, table.models_of(maker))):
        same = families.nearest(name, family)
    return structs.replace(same or ModelDescription(), price=None, price_changes=())
