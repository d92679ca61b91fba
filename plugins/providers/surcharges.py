"""What providers bill beyond their list prices for tokens."""

import functools
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from msgspec import structs

from sixgate.gateway import Price

SEARCH_USD = 0.025
"""For a request that searches by itself. It is OpenAI's price for its preview models."""
_SEARCHING_MODELS = {"-search-api": 0.01, "-search-preview": SEARCH_USD, ":online": SEARCH_USD, "sonar": 0.014}
_AT_LIST_PRICE = {
    "service_tier": ("auto", "default", "flex", "on_demand", "standard", "standard_only"),
    "speed": ("standard",),
    "inference_geo": ("global",),
}


def dearer_setting(base_url: str | None, extra_body: Mapping[str, Any]) -> str:
    """Names a setting for which a vendor charges more than its list price, if there is one."""
    if (urlsplit(base_url or "").hostname or "").endswith(".api.openai.com"):
        return "a regional `base_url`"
    for name, usual in _AT_LIST_PRICE.items():
        if extra_body.get(name) not in (None, *usual):
            return f"`{name}` in `extra_body`"
    cache = extra_body.get("cache_control")
    if isinstance(cache, dict) and cache.get("ttl", "5m") != "5m":
        return "`cache_control.ttl` in `extra_body`"
    return ""


@functools.lru_cache(maxsize=256)
def built_in_search_usd(model_name: str) -> float | None:
    """The fee for each request to a model that always searches the web, or None for any other model."""
    return next((usd for part, usd in _SEARCHING_MODELS.items() if part in model_name.lower()), None)


def multiplied(price: Price | None, factor: float) -> Price | None:
    """A price with each of its rates multiplied."""
    if price is None:
        return None
    return Price(**{name: rate * factor for name, rate in structs.asdict(price).items() if rate is not None})
