import trio

from sixgate.channels.kit import Pacer, Rate

GROUP = [Rate(1, 1), Rate(20, 60)]


async def send_times(pacer, chats, rates=()):
    times = []

    async def send(chat):
        await pacer.wait(chat, rates)
        times.append(trio.current_time())

    async with trio.open_nursery() as nursery:
        for chat in chats:
            nursery.start_soon(send, chat)
    return times


async def test_a_chat_keeps_to_all_its_rates(autojump_clock):
    assert await send_times(Pacer(), ["a"] * 22, GROUP) == [*range(20), 60, 61]


async def test_chats_share_the_overall_rate(autojump_clock):
    assert await send_times(Pacer(Rate(30, 1)), map(str, range(70)), GROUP) == [0] * 30 + [1] * 30 + [2] * 10


async def test_a_flood_wait_delays_only_its_own_chat(autojump_clock):
    pacer = Pacer(Rate(2, 1))
    pacer.hold("a", 75)
    assert pacer.is_held("a") and not pacer.is_held("b")
    assert await send_times(pacer, "aaabc", GROUP) == [0, 0, 75, 76, 77]
    assert not pacer.is_held("a")


async def test_a_flood_wait_stops_a_send_that_was_already_waiting(autojump_clock, nursery):
    pacer = Pacer(Rate(1, 1))

    async def hold_soon():
        await trio.sleep(0.5)
        pacer.hold("b", 10)

    await pacer.wait("a")
    nursery.start_soon(hold_soon)
    assert await send_times(pacer, "b") == [10.5]


async def test_without_rates_only_flood_waits_count(autojump_clock):
    pacer = Pacer()
    pacer.hold("a", 5)
    assert await send_times(pacer, "aabb") == [0, 0, 5, 5]


async def test_idle_chats_are_forgotten_and_held_ones_are_not(autojump_clock):
    pacer = Pacer(Rate(30, 1))
    pacer.hold("held", 3600)
    for chat in range(2000):
        await pacer.wait(str(chat), [Rate(1, 1)])
    assert len(pacer) <= 256
    assert pacer.is_held("held")
