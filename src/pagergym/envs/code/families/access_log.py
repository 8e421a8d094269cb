"""Count slow requests in a log whose columns are not where habit expects them."""

from __future__ import annotations

import random
from collections import Counter

from pagergym.envs.code.family import Arguments, CodeFamily, Setting, Spec, either


def slow_paths(spec: Spec, lines: list[str], threshold_ms: int) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for line in lines:
        if not line.strip() or line.startswith("#"):
            continue
        fields = line.split()
        if len(fields) != 4:
            raise ValueError(f"expected four fields: {line!r}")
        if spec.status_first:
            _, path, status, took = fields
        else:
            _, path, took, status = fields
        if not (status.isdecimal() and took.isdecimal()):
            raise ValueError(f"expected whole numbers: {line!r}")
        if spec.skip_errors and int(status) >= 500:
            continue
        if spec.strip_query:
            path = path.partition("?")[0]
        if int(took) >= threshold_ms if spec.inclusive else int(took) > threshold_ms:
            counts[path] += 1
    return dict(counts)


def draw(rng: random.Random, spec: Spec, threshold_ms: int) -> Arguments:
    """Log lines, many within a millisecond of the threshold."""
    lines = []
    for _ in range(rng.randint(0, 6)):
        path = rng.choice(["/cart", "/pay", "/items", "/items?page=2", "/cart?id=7"])
        status = rng.choice([200, 200, 200, 404, 499, 500, 503])
        took = threshold_ms + rng.choice([-90, -1, 0, 1, 35, 800])
        numbers = f"{status} {took}" if spec.status_first else f"{took} {status}"
        gap = rng.choice([" ", " ", "  "])
        lines.append(f"{rng.choice(['GET', 'POST'])}{gap}{path} {numbers}")
        if rng.random() < 0.15:
            lines.append(rng.choice(["", "  ", "# rotated"]))
    return (lines,)


FAMILY = CodeFamily(
    name="access-log",
    summary="Parse a web server's log and count the slow requests for each path.",
    module="slowlog",
    solve=slow_paths,
    draw=draw,
    setting=Setting("slow-request threshold in milliseconds", range(100, 900, 50)),
    goal="Count the slow requests for each path in a web server's log. A line has four fields, "
    "parted by one or more spaces. Skip lines that are blank or start with `#`. Leave out paths "
    "with no slow request.",
    rules={
        "status_first": either(
            "Which field of a log line holds the duration?",
            yes="The fields are method, path, status, duration in milliseconds.",
            no="The fields are method, path, duration in milliseconds, status.",
        ),
        "inclusive": either(
            "Is a duration exactly on the threshold slow?",
            yes="A request is slow if it took `threshold_ms` or longer.",
            no="A request is slow if it took longer than `threshold_ms`.",
        ),
        "strip_query": either(
            "Is the query string part of the path?",
            yes="Drop the query string, from `?` on, before counting a path.",
            no="The query string is part of the path.",
        ),
        "skip_errors": either(
            "Do server errors in the log count as slow requests?",
            yes="Ignore requests with a status of 500 or more.",
            no="Requests count whatever their status.",
        ),
    },
    refusals={
        "a line that is not skipped does not have four fields": [
            (["GET /cart 200"],),
            (["GET /cart 200 200 extra"],),
        ],
        "a status or a duration holds anything but digits": [
            (["GET /cart fast 200"],),
            (["GET /cart 200 -5"],),
        ],
    },
)
