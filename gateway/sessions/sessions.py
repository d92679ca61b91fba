"""What plugins and the CLI can do to stored sessions."""

from typing import TYPE_CHECKING

from sixgate.gateway.extend.parts import Forgetter

if TYPE_CHECKING:
    from sixgate.gateway.extend.host import Host


class Sessions:
    def __init__(self, host: "Host") -> None:
        self._host = host
        self.forgetters: list[Forgetter] = []
