"""What a `[providers.NAME]` table may hold."""

from sixgate.gateway import ProviderSettings, Secret, Url


class ChatSettings(ProviderSettings, frozen=True, kw_only=True):
    base_url: Url = "https://api.openai.com/v1"
    api_key: Secret = ""
    headers: dict[str, Secret] = {}
