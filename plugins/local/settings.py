"""What a provider of kind `local` may be told."""

from sixgate.gateway import Count, ProviderSettings, Url
from sixgate.plugins.local.jobs import HUB_URL


class LocalSettings(ProviderSettings, frozen=True, kw_only=True):
    context_tokens: Count = 4096
    threads: Count | None = None
    hub_url: Url = HUB_URL
    max_concurrent: Count = 1
    """The server writes one reply at a time. Calls wait in the gateway's fair queue, where no deadline runs out."""
