import trio
import trio.testing

from sixgate.gateway.values.wakeups import wake_soon


async def test_a_thread_is_woken_after_the_whole_batch():
    order = []

    async def task():
        wake_soon(lambda: order.append("woken"))
        order.append("ran")

    async with trio.open_nursery() as nursery:
        nursery.start_soon(task)
        nursery.start_soon(task)
    assert order == ["ran", "ran", "woken", "woken"]


async def test_a_busy_loop_does_not_put_a_wake_up_off():
    woken = []
    wake_soon(lambda: woken.append(True))
    await trio.lowlevel.checkpoint()
    assert woken


async def test_a_wake_up_that_fails_stops_no_other(caplog):
    woken = []
    wake_soon(lambda: woken.append("with it"))
    wake_soon(lambda: 1 / 0)
    await trio.testing.wait_all_tasks_blocked()
    wake_soon(lambda: woken.append("after it"))
    await trio.testing.wait_all_tasks_blocked()
    assert woken == ["with it", "after it"]
    assert "could not be woken" in caplog.text
