"""A cache never evicts.

Crawlers paste shopping lists that never repeat, each as a new visitor, and every one is kept. The
heap, or Redis, grows at each step, and a restart buys a few. Bounding the cache fixes it. Expiring
entries only when they are read, or storing them more compactly, does not.
"""

from __future__ import annotations

from pagergym.envs.patch.families import _leaks
from pagergym.envs.patch.family import FROM_HARD, Alert, Gauges, PatchFamily, Place
from pagergym.envs.patch.pages import STRAIN
from pagergym.envs.patch.probe.client import Probe
from pagergym.systems.clients import Reply
from pagergym.systems.shop.customer import expect

_PAST_ANY_BOUND = 210


def _paste(probe: Probe, text: str, visitor: str) -> Reply:
    return probe.ask("/api/lists/match", {"text": text}, headers={"X-Visitor": visitor})


def _burst(probe: Probe) -> Gauges:
    before = _leaks.lasting_redis_bytes(probe)
    for _ in range(_leaks.LIVE_REQUESTS):
        text = f"{probe.plan.test_sku} {_leaks.filler(probe, _leaks.LIVE_BYTES)}"
        if not _paste(probe, text, probe.word()).ok:
            break
    return {
        "heap_mb": probe.heap_bytes() / 2**20,
        "redis_growth_kb": (_leaks.lasting_redis_bytes(probe) - before) / 1024,
    }


def _workload(probe: Probe) -> None:
    product = probe.product()
    # Many SKUs, so that an entry is large even under a hashed key.
    unknown = " ".join(f"ZZ-{number}" for number in probe.rng.sample(range(10**5, 10**6), 600))

    drafts: list[tuple[str, str]] = []

    def paste(padding: str) -> None:
        visitor, text = probe.word(), f"{padding} {product.sku}"
        reply = _paste(probe, text, visitor)
        expect(reply.ok and product.sku in reply.text, f"a list got {reply.problem}")
        drafts.append((visitor, text))
        if len(drafts) % 5 == 0 and len(drafts) > 6:
            visitor, text = drafts[-7]
            draft = probe.ask("/api/lists/draft", headers={"X-Visitor": visitor})
            expect(draft.json.get("text") == text, "a recent draft was not kept")

    def paste_a_new_list() -> None:
        # Short ones too, and drafts are read back: leaving the long ones out is no fix.
        paste(f"{_leaks.filler(probe, 32_000)} {unknown}" if len(drafts) % 4 else probe.word())

    _leaks.expect_a_plateau(probe, paste_a_new_list)
    while len(drafts) < _PAST_ANY_BOUND:  # nor is emptying the cache whenever it is full
        paste(probe.word())


FAMILY = PatchFamily(
    name="endless-cache",
    summary="A cache keeps every entry for ever, so memory grows with each new key.",
    severity="P1",
    places=(
        Place.read("endless-cache/eviction"),
        Place.read("endless-cache/drafts"),
        Place.read("endless-cache/shared"),
        Place.read("endless-cache/setting", FROM_HARD),
    ),
    kinds=("memory_leak",),
    routes=("/api/lists/match",),
    burst=_burst,
    alerts=(
        *_leaks.HEAP_ALERTS,
        Alert("redis", "redis_growth_kb", 500, "memory grew by {} kB in one step"),
    ),
    workload=_workload,
    pages=(STRAIN,),
    complaint="No complaints yet, but the last time the graphs looked so, the site fell over.",
    builds_up=True,
)
