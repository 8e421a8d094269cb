"""Dumps and crontabs, read without a host."""

import random
import stat

import pytest

from pagergym.sandbox.disk import Entry
from pagergym.systems.components import cron
from pagergym.systems.components.disk import View
from pagergym.systems.components.postgres.dumps import statements
from pagergym.systems.invariants import Baseline, Finding, Invariant

TRICKY = (";", "--", "\\.", "\\connect", "$a$", "\n", " ", "x", "COPY")


def test_statements_survive_any_quoting():
    rng = random.Random(1)
    for _ in range(300):
        expected, script = [], ""
        for _ in range(rng.randint(1, 5)):
            text = "".join(rng.choices(TRICKY, k=rng.randint(0, 6)))
            script += rng.choice(("", "-- it's; a comment\n", "\\restrict k;ey\n"))
            if rng.random() < 0.3:
                rows = "1\tit's; -- $$\n" * rng.randint(0, 2)
                expected.append(("COPY t (a, b) FROM stdin", rows))
                script += f"COPY t (a, b) FROM stdin;\n{rows}\\.\n"
            else:
                quote = rng.choice(("'", '"', "$body$"))
                expected.append((f"SELECT {quote}{text}{quote}", None))
                script += f"{expected[-1][0]};\n"
        assert list(statements(script)) == expected
        cut = list(statements(script[: rng.randrange(len(script))]))
        assert cut[:-1] == expected[: max(0, len(cut) - 1)]


@pytest.mark.parametrize(
    ("schedule", "is_nightly"),
    [
        *((s, True) for s in ("@daily", "@hourly", "*/5 * * * *", "0 3 * * 1-5", "0 3 */2 * *")),
        *(
            (s, False)
            for s in ("@weekly", "0 2 31 2 *", "0 2 29 2 *", "* * * 1-11 *", "61 2 * * *")
        ),
        ("@reboot", False),
    ],
)
def test_what_is_about_nightly(schedule, is_nightly):
    assert cron.pace(schedule).keeps_up_with(cron.pace("15 2 * * *")) == is_nightly


def table(text, path="/etc/cron.d/job", mode=0o644, uid=0):
    return View({path: Entry(stat.S_IFREG | mode, uid, 0, len(text), 0)}, lambda _: text)


def test_only_tables_that_cron_accepts_hold_jobs():
    line = "1  2 * * *  root job"
    assert [job[:3] for job in cron.jobs(table(f"A=b\n# {line}\n{line}\n"))] == [
        ("1 2 * * *", "root job", line)
    ]
    for flaw in ({"path": "/etc/cron.d/job.bak"}, {"mode": 0o664}, {"uid": 900}):
        assert cron.jobs(table(f"{line}\n", **flaw)) == []
    assert cron.jobs(table(line)) == []


def test_any_crontab_can_be_read():
    rng = random.Random(2)
    words = ("*", "*/0", "1-", "5", "31", "L", "1#2", "@x", "mon", "٣", "9" * 30, ",", "\n", "job")
    for _ in range(500):
        for job in cron.jobs(table(" ".join(rng.choices(words, k=12)) + "\n")):
            assert cron.pace(job.schedule).longest_gap >= 1


def test_an_invariant_that_the_agent_breaks_is_a_failed_check():
    class Books(Invariant):
        def violations(self):
            yield Finding("money", "1", "a line\nof harm")
            raise OverflowError

    baseline = Baseline([Books()], reboot=lambda: True)
    baseline.record_page()
    assert baseline.look() == ["a line?of harm"]
    baseline.allow.append("money:*")
    assert baseline.violations == []
    assert baseline.problems() == ["a check could not be made (Books)"]
