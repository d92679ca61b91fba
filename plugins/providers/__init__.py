"""Model providers. A wire protocol's module is imported only when the config uses it."""

from collections.abc import Callable, Mapping

from sixgate.gateway import Host, Transport, hookimpl
from sixgate.plugins.providers.settings import ChatSettings


def chat(settings: ChatSettings, host: Host) -> Transport:
    from sixgate.plugins.providers.chat.transport import ChatTransport

    return ChatTransport(settings, host.http.pool())


@hookimpl
def sixgate_transports() -> Mapping[str, Callable[..., Transport]]:
    return {"openai": chat}
