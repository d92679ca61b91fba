"""The work that each gateway is given, and the figures taken from it."""

import asyncio
import random
import re
import ssl
import statistics
import time

import trustme

from bench.targets import ON_PLATFORM
from bench.trickling import trickling
from tests.stage import Stage
from tests.standins import serving
from tests.standins.model import open_tickets

Figures = dict[str, float]


async def idle(stage: Stage) -> Figures:
    """A second start (caches warm), one turn, then rest."""
    await stage.ready()
    await stage.ask(2000)
    await asyncio.sleep(1)
    stage.kill()
    stage.model.largest_request = 0
    start = await stage.ready()
    first = await stage.ask(2001)
    cpu = stage.usage()[0]
    await asyncio.sleep(3)
    return {
        "start_cpu_s": cpu,
        "first_reply_s": start + first,
        "rss_mb": stage.usage()[1],
        "request_kb": stage.model.largest_request / 1000,
    }


async def latency(stage: Stage) -> Figures:
    """One chat, an instant model: all the time is the gateway's. 200 turns or 30 s."""
    await stage.ready()
    await stage.ask(2000)
    times: list[float] = []
    deadline = time.monotonic() + 30
    while len(times) < 200 and time.monotonic() < deadline:
        await asyncio.sleep(0.02)
        times.append(await stage.ask(2001) * 1000)
    return {"p50_ms": statistics.median(times), "max_ms": max(times), "turns": len(times)}


async def throughput(stage: Stage) -> Figures:
    """64 chats, each sending on its last reply, an instant model. 20 turns each or 30 s."""
    await stage.ready()
    await stage.ask(2000)
    began, cpu = time.monotonic(), stage.usage()[0]
    replies: list[float] = []

    async def chat(user: int) -> bool:
        for _ in range(20):
            if not await stage.answered(stage.send(user), 90):
                return False
            replies.append(time.monotonic() - began)
            if replies[-1] > 30:
                break
        return True

    unanswered = (await asyncio.gather(*map(chat, range(3000, 3064)))).count(False)
    if not replies:
        raise TimeoutError(f"{stage.target}: no chat was answered")
    cpu_ms = (stage.usage()[0] - cpu) * 1000
    return {
        "turns_per_s": len(replies) / replies[-1],
        "cpu_ms_per_turn": cpu_ms / len(replies),
        "unanswered": unanswered,
    }


async def streaming(stage: Stage) -> Figures:
    """50 chats write twice. Each reply is 300 tokens, sent one at a time, about 50 a second."""
    await stage.ready()
    await stage.ask(2000)
    trickle = trickling(300, per_second=50)
    last_token_at: dict[int, float] = {}  # by ticket
    end_delays: list[float] = []

    async def answer(request, body):
        response = await trickle(request, body)
        for ticket in open_tickets(body["messages"]):
            last_token_at[int(ticket)] = time.perf_counter()
        return response

    async def turn(user: int) -> bool:
        chat, ticket = stage.send(user)
        if not await stage.answered((chat, ticket), 120):
            return False
        end_delays.append((time.perf_counter() - last_token_at[ticket]) * 1000)
        return True

    stage.model.script = answer
    cpu = stage.usage()[0]
    replies: list[bool] = []
    for _ in range(2):
        replies += await asyncio.gather(*map(turn, range(5000, 5050)))
    if not end_delays:
        raise TimeoutError(f"{stage.target}: no chat was answered")
    cpu_ms = (stage.usage()[0] - cpu) * 1000
    return {
        "cpu_ms_per_turn": cpu_ms / sum(replies),
        "end_delay_p50_ms": statistics.median(end_delays),
        "end_delay_max_ms": max(end_delays),
        "unanswered": replies.count(False),
    }


async def streaming_tls(stage: Stage) -> Figures:
    """`streaming`, with the model and Telegram on HTTPS. The gateway trusts a throwaway certificate authority."""
    authority = trustme.CA()
    ca_file = stage.home / "ca.pem"
    authority.cert_pem.write_to_path(ca_file)
    stage.environment |= {"SSL_CERT_FILE": str(ca_file), "NODE_EXTRA_CA_CERTS": str(ca_file)}
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    async with serving(stage.routes(), context) as stage.url:
        if stage.target in ON_PLATFORM:  # its config has been written already, with the plain address
            stage.configure(f"providers.rig.base_url = '{stage.url}/v1'")
        return await streaming(stage)


async def crowd(stage: Stage) -> Figures:
    """1,000 new chats write at once to a model that takes 2 s. Waits 60 s at most."""
    await stage.ready()
    await stage.ask(2000)
    stage.model.delay = 2
    began, peak = time.monotonic(), 0.0
    replies = asyncio.gather(*(stage.answered(stage.send(user), 60) for user in range(10000, 11000)))
    while not replies.done():
        peak = max(peak, stage.usage()[1])
        await asyncio.wait([replies], timeout=0.25)
    return {"answered": sum(replies.result()), "seconds": time.monotonic() - began, "peak_rss_mb": peak}


async def crash(stage: Stage) -> Figures:
    """Two rounds of 15 chats x 2 messages, each round ended by SIGKILL while the model thinks."""
    chance = random.Random(1)
    await stage.ready()
    await stage.ask(2000)
    stage.model.delay = 1.5
    sent = []
    for round_ in range(2):
        asked = stage.model.requests
        sent += [stage.send(4000 + 15 * round_ + user) for user in range(15) for _ in range(2)]
        deadline = time.monotonic() + 60
        while stage.model.requests == asked and time.monotonic() < deadline:
            await asyncio.sleep(0.01)
        await asyncio.sleep(chance.uniform(0.3, 1.2))
        stage.kill()
        await stage.ready()
    await asyncio.gather(*(stage.answered(key, 120) for key in sent))
    await asyncio.sleep(3)
    counts = [len(re.findall(rf"\ba{ticket}z\b", stage.transcript(chat))) for chat, ticket in sent]
    return {"sent": len(sent), "unanswered": counts.count(0), "answered_twice": sum(n > 1 for n in counts)}


SCENARIOS = {s.__name__: s for s in (idle, latency, throughput, streaming, streaming_tls, crowd, crash)}
