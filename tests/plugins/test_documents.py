import os
import signal
import time
from contextlib import suppress

import openpyxl
import psutil
import pytest
import trio
import trio.testing

from sixgate.gateway import Unreadable
from sixgate.plugins.documents import read_document
from sixgate.plugins.documents.pages import page_text
from sixgate.plugins.processes import parsing
from sixgate.plugins.processes.parsing import parse_in_child
from tests.documents import pdf, saved


async def test_a_page_that_would_keep_its_parser_busy_is_given_up(monkeypatch):
    monkeypatch.setattr(parsing, "PARSE_SECONDS", 1)
    with pytest.raises(Unreadable, match="too long"):
        await parse_in_child("ann", page_text, f"<p {' '.join(f'a{n}' for n in range(600_000))}>", "")


@pytest.fixture
def servers(monkeypatch):
    """The processes of the fork servers that have been started."""
    processes = []

    class Watched(parsing.ForkServer):
        def __init__(self):
            super().__init__()
            processes.append(self.process)

    monkeypatch.setattr(parsing, "ForkServer", Watched)
    return processes


async def test_a_stopped_parser_dies_and_never_held_up_another_person(servers):
    async with trio.open_nursery() as nursery:
        for _ in range(10):
            nursery.start_soon(parse_in_child, "ann", time.sleep, 600)
        await trio.testing.wait_all_tasks_blocked()
        assert (await read_document(pdf("Refunds"), name="", limit=7, person="bob")).text == "Refunds"
        while not psutil.Process(servers[0].pid).children():
            await trio.sleep(0.01)
        [fork] = psutil.Process(servers[0].pid).children()
        nursery.cancel_scope.cancel()
    assert servers[0].wait(10) == -signal.SIGKILL
    with suppress(psutil.NoSuchProcess), trio.fail_after(10):
        while fork.status() != psutil.STATUS_ZOMBIE:
            await trio.sleep(0.01)


async def test_files_in_a_row_share_a_server_and_each_has_a_new_process(servers):
    processes = {await parse_in_child("ann", os.getpid, returns=int) for _ in range(3)}
    assert (len(processes), len(servers)) == (3, 1)


async def test_a_parser_gets_none_of_the_environment(monkeypatch):
    monkeypatch.setenv("MAIN_KEY", "canary")
    assert await parse_in_child("ann", os.getenv, "MAIN_KEY", "unset") == "unset"


async def test_a_parser_yields_to_chats_but_still_runs_on_a_busy_machine():
    assert await parse_in_child("ann", os.getpriority, os.PRIO_PROCESS, 0, returns=int) >= 10
    assert await parse_in_child("ann", os.sched_getscheduler, 0, returns=int) != os.SCHED_IDLE


async def test_a_parser_that_takes_too_much_memory_costs_only_its_own_file():
    with pytest.raises(Unreadable, match="too complex"):
        await parse_in_child("ann", bytearray, 2**31)
    assert await parse_in_child("ann", str, 5) == "5"


async def test_an_idle_server_that_was_killed_is_replaced(servers):
    await parse_in_child("ann", str, 5)
    servers[0].kill()
    servers[0].wait(10)
    assert await parse_in_child("ann", str, 5) == "5"


async def test_an_idle_server_is_stopped(servers, autojump_clock):
    await parse_in_child("ann", str, 5)
    await trio.sleep(parsing.IDLE_SECONDS + 1)
    assert servers[0].wait(10) == -signal.SIGKILL


def test_no_server_outlasts_the_trio_run(servers):
    trio.run(parse_in_child, "ann", str, 5)
    assert servers[0].wait(10) == -signal.SIGKILL


async def test_numbers_come_as_excel_shows_them():
    cells = [
        (0.15, "0%", "15%"),
        (1234, "00000", "01234"),
        (1299.5, '"€"#,##0.00', "€1,299.50"),
        (1299.5, "[$€-407]#,##0.00", "€1,299.50"),
        (-3.5, r'_("$"* #,##0.00_);_("$"* \(#,##0.00\)', "$(3.50)"),
        (7, ";;;", "7(hidden)"),
        (123456789012345, "General", "123456789012345"),
        (46082, "mm-dd-yy", "2026-03-01"),
    ]
    workbook = openpyxl.Workbook()
    for column, (value, code, _) in enumerate(cells, 2):
        workbook.active.cell(3, column, value).number_format = code
    document = await read_document(saved(workbook), name="a.xlsx", limit=1000, person="ann")
    row = document.text.splitlines()[2].replace(" ", "")
    assert row.strip("|").split("|") == [shown for _, _, shown in cells]


@pytest.mark.parametrize("name", ["a.RTF", "a.doc"])
async def test_rtf_comes_without_its_markup(name):
    data = rb"{\rtf1\ansi\ansicpg1252{\fonttbl{\f0 Arial;}}Caf\'e9 {\b open}\par 5 \u8364?}"
    assert (await read_document(data, name=name, limit=100, person="ann")).text == "Café open\n5 €"
