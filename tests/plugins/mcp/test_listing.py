"""One odd entry in a server's list costs at most that tool."""

import sys

import pytest

from tests.plugins.mcp.test_mcp import HERE, connected, table
from tests.plugins.test_setup import doctor

ODD = table("odd", sys.executable, HERE / "odd_server.py")
DONE = [{"type": "text", "text": "Done"}]


async def test_tools_with_no_type_no_schema_or_a_wrong_output_schema_work_beside_the_good_ones(bot):
    bot.config = ODD + "[[approvals.rules]]\ndecision = 'allow'"  # each call follows another's outside text
    async with connected(bot):
        for name in ("echo", "untyped", "bare", "strays"):
            assert (await bot.use(f"odd__{name}", "owner", content=DONE)).text == "Done"


async def test_listing_again_neither_logs_again_nor_makes_new_tools(bot, caplog):
    bot.config = ODD
    async with connected(bot):
        [server] = bot.host.components.built["mcp"].servers
        before = list(server.tools)
        server._take(server._connection, await server._connection._list())
        assert server.tools == before
    assert caplog.text.count("'garbled' of the MCP server odd is left out") == 1


@pytest.mark.parametrize(("options", "times"), [(["--endless"], 1), ([], 0)], ids=["cut", "just fits"])
async def test_the_log_and_doctor_tell_of_a_list_that_is_cut(bot, caplog, monkeypatch, options, times):
    monkeypatch.setattr("sixgate.plugins.mcp.connection._MOST_TOOLS", 5)
    bot.config = table("odd", sys.executable, HERE / "odd_server.py", *options)
    async with connected(bot):
        tools = bot.host.components.built["mcp"]
        [server] = tools.servers
        server._take(server._connection, await server._connection._list())
        assert "".join(await tools.diagnose()).count("after the first 5 are left out") == times
    assert caplog.text.count("after the first 5 are left out") == times


async def test_text_and_structured_content_both_reach_the_model(bot):
    bot.config = ODD
    async with connected(bot):
        result = await bot.use("odd__echo", "owner", content=DONE, structuredContent={"id": 7})
    assert result.text == 'Done\n{"id": 7}'


def test_doctor_names_only_the_tools_that_are_left_out(tmp_path):
    lines = doctor(tmp_path, ODD).stdout.splitlines()
    assert [line.split(" is left out")[0] for line in lines if "left out" in line] == [
        "FAILED  mcp: odd: the tool 'garbled'",
        "FAILED  tools: odd__scalar",
    ]


@pytest.mark.parametrize("search_above", ["1", "inf"])
async def test_who_takes_every_spelling_of_a_servers_tool(bot, search_above):
    bot.config = f"mcp_client.search_above_tokens = {search_above}\n{ODD}"
    async with connected(bot):
        expected = await bot.admin("permissions --who tool:odd__echo")
        assert "test:owner" in expected
        for name in ("mcp::odd::echo", "echo", "ECHO", "mcp::odd::ech*"):
            assert await bot.admin(f"permissions --who tool:{name}") == expected
            assert await bot.admin(f"permissions --who {name}") == expected
        assert f"tool:odd__echo\n{expected}" in await bot.admin("permissions --who tool:mcp::odd")
