"""Vectors that stand for the meaning of texts. Other plugins get them from `host.shared(Embedder)`."""

from collections.abc import Mapping

from sixgate.gateway import Endpoint, Host, Service, Settings, hookimpl
from sixgate.plugins.embeddings.backend import Vectors
from sixgate.plugins.embeddings.embedder import Embedder, State
from sixgate.plugins.embeddings.settings import EmbeddingSettings
lazy from sixgate.plugins.embeddings.api import EmbeddingsApi

__all__ = ["Embedder", "State", "Vectors"]


@hookimpl
def sixgate_sections() -> Mapping[str, type[Settings]]:
    return {"embeddings": EmbeddingSettings}


@hookimpl
def sixgate_services(host: Host) -> list[Service]:
    host.shared(Embedder)  # made now, so that it is already served when a plugin first asks for it
    return []


@hookimpl
def sixgate_endpoints(host: Host) -> list[Endpoint]:
    return [EmbeddingsApi(host).endpoint()]
