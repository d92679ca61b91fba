"""The providers that are known by name."""

from urllib.parse import urlsplit

from msgspec import Struct

PLAIN_IDS = r"[A-Za-z0-9_-]{1,40}"


class Preset(Struct, frozen=True):
    name: str
    base_url: str = ""
    domain: str = ""
    """Where the vendor itself answers, and so where its prices hold. A server that you run has none."""
    key_header: str = "authorization"
    call_ids: str = r"[A-Za-z0-9_.:-]{1,40}"
    """The tool call ids that it takes. Kimi's models expect their own `functions.name:0` back."""
    max_images: int = 20
    """In one request. Past 20, Anthropic refuses those over 2,000 pixels."""
    image_formats: tuple[str, ...] = ("png", "jpeg", "gif", "webp")
    context_tokens: int | None = None

    @property
    def self_hosted(self) -> bool:
        return bool(self.base_url) and not self.domain

    def is_vendor_at(self, url: str) -> bool:
        return bool(self.domain) and f".{urlsplit(url).hostname}".endswith(f".{self.domain}")


UNKNOWN = Preset("")
PRESETS = {
    preset.name: preset
    for preset in (
        Preset("openai", "https://api.openai.com/v1", "api.openai.com", call_ids=PLAIN_IDS),
        Preset("azure", "https://RESOURCE.openai.azure.com/openai/v1", "azure.com", "api-key", PLAIN_IDS),
        Preset("anthropic", "https://api.anthropic.com/v1", "api.anthropic.com", call_ids=PLAIN_IDS),
        Preset(
            "gemini",
            "https://generativelanguage.googleapis.com/v1beta/openai",
            "generativelanguage.googleapis.com",
            image_formats=("png", "jpeg", "webp"),
        ),
        Preset("deepseek", "https://api.deepseek.com/v1", "api.deepseek.com"),
        Preset("xai", "https://api.x.ai/v1", "api.x.ai", image_formats=("png", "jpeg")),
        Preset("mistral", "https://api.mistral.ai/v1", "api.mistral.ai", call_ids="[A-Za-z0-9]{9}", max_images=8),
        Preset("groq", "https://api.groq.com/openai/v1", "api.groq.com", max_images=3),
        Preset("openrouter", "https://openrouter.ai/api/v1", "openrouter.ai"),
        # Ollama cuts a longer prompt short without a word, and this protocol cannot ask it for a larger window.
        Preset("ollama", "http://127.0.0.1:11434/v1", context_tokens=4096),
        Preset("vllm", "http://127.0.0.1:8000/v1"),
        Preset("lmstudio", "http://127.0.0.1:1234/v1"),
        Preset("llamacpp", "http://127.0.0.1:8080/v1"),
    )
}


def preset_at(base_url: str | None, default: str = "openai") -> Preset:
    """The vendor that a URL belongs to, so that writing one out changes nothing."""
    if base_url is None:
        return PRESETS[default]
    # Anybody's server may have an address under azure.com, so that preset applies by name only.
    return next((p for p in PRESETS.values() if p.name != "azure" and p.is_vendor_at(base_url)), UNKNOWN)
