"""Parts for testing plugins and channels. All are in memory, so they work under trio's mock clock."""

from sixgate.gateway.store.memory import MemoryDatabase
from sixgate.gateway.testing import contracts
from sixgate.gateway.testing.channel import MemoryChannel
from sixgate.gateway.testing.harness import Harness
from sixgate.gateway.testing.http import MemoryHttp
from sixgate.gateway.testing.model import ScriptedModel, calls

__all__ = ["Harness", "MemoryChannel", "MemoryDatabase", "MemoryHttp", "ScriptedModel", "calls", "contracts"]
