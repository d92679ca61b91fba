"""A request's history, made fit for one provider whichever providers wrote it.

Each part is worked out only when a message needs it, so that plain text costs nothing here.
"""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal
lazy import hashlib

import msgspec
from msgspec import Struct

from sixgate.gateway import AssistantMessage, Message, ModelRequest, Opaque, UserMessage
from sixgate.plugins.providers.presets import Preset
lazy from sixgate.plugins.providers.images import with_fitting_images

Binding = Literal["provider", "model", "prefix"]
"""What must be unchanged for an opaque block to be sent back. Each includes those before it."""


class _Sealed(Struct):
    protocol: str
    binding: Binding
    fingerprint: str
    content: Any


_SEALED = msgspec.json.Decoder(_Sealed)


class Transcript:
    def __init__(self, request: ModelRequest, protocol: str, preset: Preset, image_limit: int) -> None:
        self.request = request
        self.has_images = False
        """Whether `user` has given out any."""
        self._protocol, self.preset, self._image_limit = protocol, preset, image_limit
        self._wire_ids: dict[str, str] = {}
        self._used_ids: set[str] = set()

    def user(self, position: int) -> UserMessage:
        """The message there, with a placeholder for each image that cannot be sent."""
        message = self._fitted[position]
        assert isinstance(message, UserMessage)
        self.has_images |= bool(message.images)
        return message

    def call_id(self, stored: str) -> str:
        """A legal id that no earlier call has. Ask once for each call, in order."""
        wire = stored
        while wire in self._used_ids or not re.fullmatch(self.preset.call_ids, wire):
            wire = hashlib.sha256(f"{wire} {len(self._used_ids)}".encode()).hexdigest()[:9]
        self._used_ids.add(wire)
        self._wire_ids[stored] = wire
        return wire

    def result_id(self, stored: str) -> str:
        return self._wire_ids[stored]

    def seal(self, content: Any, binding: Binding) -> Opaque:
        """Keep part of the answer to this request, to be sent back in later ones."""
        sealed = _Sealed(self._protocol, binding, self._fingerprint(binding, len(self.request.messages)), content)
        return Opaque(self.request.model.provider, msgspec.json.encode(sealed))

    def unseal(self, position: int, message: AssistantMessage) -> Any:
        """What `seal` kept with a message, or None if this request may not carry it."""
        if message.opaque is None or message.opaque.provider != self.request.model.provider:
            return None
        try:
            sealed = _SEALED.decode(message.opaque.data)
        except ValueError:  # another plugin's transport had this provider's name then
            return None
        if sealed.protocol == self._protocol and sealed.fingerprint == self._fingerprint(sealed.binding, position):
            return sealed.content
        return None

    def _fingerprint(self, binding: Binding, position: int) -> str:
        if binding == "prefix":
            return self._prefixes[position]
        return self.request.model.name if binding == "model" else ""

    @cached_property
    def _fitted(self) -> Sequence[Message]:
        return with_fitting_images(self.request.messages, self._image_limit, self.preset.image_formats)

    @cached_property
    def _prefixes(self) -> list[str]:
        """For each position, a digest of all that the model reads before it."""
        request = self.request
        tools = [(tool.name, tool.description, tool.parameters) for tool in request.tools]
        running = hashlib.sha256(msgspec.json.encode((request.model.name, request.system, tools)))
        digests = [running.hexdigest()]
        for message in self._fitted:
            running.update(msgspec.msgpack.encode(message))
            digests.append(running.hexdigest())
        return digests


def with_calls(blocks: list[dict[str, Any]], calls: list[dict[str, Any]], kind: str) -> list[dict[str, Any]] | None:
    """Put a message's stored calls in the places of those among its sealed blocks; None if they do not match up.

    The stored ones are the truth: arguments that were cut off have been replaced, and ids may have changed.
    """
    if sum(block["type"] == kind for block in blocks) != len(calls):
        return None
    remaining = iter(calls)
    return [block | next(remaining) if block["type"] == kind else block for block in blocks]
