"""A daemon keeps what it imports for good, so it imports a feature only when that is configured or used."""

import asyncio
import re

from tests.command import SIXGATE
from tests.stage import staged

LIBRARIES = """
    aiohttp.web aiohttp.web_app frozenlist._frozenlist http.server jinja2 mcp numpy prometheus_client psycopg rich
    statistics yaml
"""
CHANNELS = """
    console.conversations console.inbox console.site discord.channel email.channel http.channel matrix.channel
    slack.channel terminal.client
"""
PLUGINS = """
    agents.cli backup.commands commands.audience documents.formats evaluation.cli evaluation.page evaluation.runner
    export.archive handoff.api handoff.cli handoff.console inspection.status mcp.server memory.knowledge.cli
    memory.knowledge.indexer memory.knowledge.page people.page providers.anthropic providers.completion
    providers.responses reviews.api reviews.page routing.cli schedules.page schedules.phrases setup.doctor setup.init
    workflows.steps
"""


def test_a_telegram_bot_with_a_listener_loads_no_feature_that_it_has_not_used():
    async def log_of_one_turn():
        async with staged("sixgate", SIXGATE) as stage:
            stage.environment["PYTHONVERBOSE"] = "1"  # which logs each import
            await stage.ready()
            await stage.ask(101)
            return stage.log()

    loaded = set(re.findall(r"^import '([\w.]+)'", asyncio.run(log_of_one_turn()), re.MULTILINE))
    unwanted = {
        *LIBRARIES.split(),
        *(f"sixgate.channels.{name}" for name in CHANNELS.split()),
        *(f"sixgate.plugins.{name}" for name in PLUGINS.split()),
    }
    assert {"sixgate.channels.telegram.channel", "sixgate.channels.console.channel"} <= loaded
    assert loaded & unwanted == set()
