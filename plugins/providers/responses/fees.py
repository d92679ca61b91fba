"""What a provider bills for running its own tools."""

from collections.abc import Iterable, Mapping

# US dollars for one call. OpenAI bills its interpreter by the container, and each call may start one.
_OPENAI = {"web_search_preview": 0.025, "web_search": 0.01, "file_search": 0.0025, "code_interpreter": 0.03, "mcp": 0.0}
_XAI = {
    "web_search": 0.005,
    "x_search": 0.005,
    "code_": 0.005,
    "file_search": 0.0025,
    "collections_search": 0.0025,
    "mcp": 0.0,
}
_BY_VENDOR = {"xai": _XAI, "azure": _OPENAI | {"web_search": 0.014}}
_UNLISTED = 0.03


def usual_price(vendor: str, tool_type: str) -> float:
    """US dollars for one call. A type may end in a date, so it is matched by its start."""
    prices = _BY_VENDOR.get(vendor, _OPENAI)
    return next((price for start, price in prices.items() if tool_type.startswith(start)), _UNLISTED)


def fees_for(item_types: Iterable[str], prices: Mapping[str, float]) -> float:
    """The cost of a response's tool items, such as `web_search_call`, given the price of each tool on offer."""
    total = 0.0
    for item_type in item_types:
        if item_type.endswith("_call"):
            named = [price for tool, price in prices.items() if tool.startswith(item_type.removesuffix("_call"))]
            total += max(named or prices.values(), default=0)  # an item that names no tool counts as the dearest
    return total
