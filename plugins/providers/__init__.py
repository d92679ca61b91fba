"""Model providers. A wire protocol's module is imported only when the config uses it."""

from collections.abc import Callable, Mapping

from sixgate.gateway import Host, Transport, hookimpl
from sixgate.plugins.providers.presets import PRESETS, Preset, preset_at
from sixgate.plugins.providers.settings import AnthropicSettings, ChatSettings, CompletionSettings, ResponsesSettings
lazy from sixgate.plugins.providers.anthropic.transport import AnthropicTransport
lazy from sixgate.plugins.providers.chat.transport import ChatTransport
lazy from sixgate.plugins.providers.completion.transport import CompletionTransport
lazy from sixgate.plugins.providers.openai import OpenAiTransport
lazy from sixgate.plugins.providers.responses.transport import ResponsesTransport

Factory = Callable[..., Transport]


def _chat(named: Preset | None) -> Factory:
    def build(settings: ChatSettings, host: Host) -> Transport:
        preset = named or preset_at(settings.base_url)
        if preset.name in ("openai", "azure"):
            return OpenAiTransport(settings, host.http.pool(), preset)
        return ChatTransport(settings, host.http.pool(), preset)

    return build


def _responses(named: Preset | None) -> Factory:
    def build(settings: ResponsesSettings, host: Host) -> Transport:
        return ResponsesTransport(settings, host.http.pool(), named)

    return build


def _anthropic(settings: AnthropicSettings, host: Host) -> Transport:
    return AnthropicTransport(settings, host.http.pool())


def _completion(settings: CompletionSettings, host: Host) -> Transport:
    return CompletionTransport(settings, host.http.pool())


@hookimpl
def sixgate_transports() -> Mapping[str, Factory]:
    return {name: _chat(preset) for name, preset in PRESETS.items()} | {
        "openai": _chat(None),
        "responses": _responses(None),
        "xai": _responses(PRESETS["xai"]),
        "anthropic": _anthropic,
        "completion": _completion,
    }
