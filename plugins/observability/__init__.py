"""Metrics, traces and alerts."""

from collections.abc import Iterable, Mapping
from typing import Any

from sixgate.gateway import Amount, ConfigError, Host, Secret, Service, Settings, Url, hookimpl
from sixgate.plugins.observability.alerts import Alerts
lazy from sixgate.plugins.observability.metrics import Metrics


class ObservabilitySettings(Settings, frozen=True):
    alert_after_seconds: Amount = 300
    otlp_url: Url | None = None
    otlp_headers: dict[str, Secret] = {}


@hookimpl
def sixgate_sections() -> Mapping[str, Any]:
    return {"observability": ObservabilitySettings}


@hookimpl
def sixgate_services(host: Host) -> Iterable[Service]:
    """Each library is imported only if its feature is on."""
    settings = host.section("observability", ObservabilitySettings)
    if host.gateway:
        yield Alerts(host, host.gateway, settings.alert_after_seconds)
    if host.gateway and host.config.http:
        yield Metrics(host, host.gateway)
    if settings.otlp_url:
        try:
            from sixgate.plugins.observability.traces import Traces
        except ImportError:
            raise ConfigError("traces need an extra; install `sixgate[otel]`", key="observability.otlp_url") from None
        yield Traces(host, settings.otlp_url, settings.otlp_headers)
