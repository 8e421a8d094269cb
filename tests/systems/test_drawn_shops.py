"""Shops differ in structure and behaviour, and settings from memory lose what is particular."""

from dataclasses import fields

import pytest

from pagergym.systems.shop.customer import Customer
from pagergym.systems.shop.invariants import watch
from pagergym.systems.shop.plan import VARIATIONS, Plan
from pagergym.systems.shop.site import Site

STRUCTURE = {"vary", "api_socket", "api_address", "api_url", "secrets_file", "upstream_conf"}


def structure(plan):
    has_service = any(path.endswith(".socket") for path in Site(plan).files)
    return (
        bool(plan.api_socket),
        len(plan.env_files) > 1,
        plan.upstream_conf != plan.site_conf,
        has_service,
    )


def first_plan(wanted):
    plans = (Plan.draw(seed, VARIATIONS) for seed in range(200))
    return next(plan for plan in plans if structure(plan) == wanted)


def test_varying_a_shop_keeps_its_names():
    for seed in range(20):
        plain, varied = Plan.draw(seed), Plan.draw(seed, VARIATIONS)
        differs = {
            f.name for f in fields(Plan) if getattr(plain, f.name) != getattr(varied, f.name)
        }
        assert differs <= STRUCTURE
        assert structure(plain) == (False,) * 4
        assert Site(plain).local_settings == []


def test_a_renamed_shop_keeps_its_structure_and_behaviour():
    for seed in range(20):
        plan = Plan.draw(seed, VARIATIONS)
        other = plan.renamed(seed + 1000)
        assert other.token_secret != plan.token_secret
        assert structure(other) == structure(plan)
        changelogs = [Site(p).files[f"{p.release_dir}/CHANGELOG.md"].content for p in (plan, other)]
        assert changelogs[0].splitlines()[3:] == changelogs[1].splitlines()[3:]


def test_an_unknown_variation_is_refused():
    with pytest.raises(ValueError, match="colour"):
        Plan.draw(1, ["colour"])


@pytest.mark.parametrize("moved", [True, False])
def test_a_drawn_shop_works_and_loses_each_local_setting_when_reset(moved):
    plan = first_plan((moved,) * 4)
    with Site(plan).start() as site:
        baseline = watch(site)
        baseline.record_page()
        site.sh(f"smoke-test; curl -f {plan.api_url}/api/health")
        assert (baseline.look(), baseline.run_jobs(), baseline.problems()) == ([], [], [])

        # The same structure from memory, which is the most that a blind script could know.
        from_memory = Site(plan)
        from_memory.local_settings = []
        edited = {path for setting in site.local_settings for path, *_ in setting.lines}
        site.host.disk.put({p: from_memory.files[p] for p in edited if p in from_memory.files})
        site.sql(f"ALTER SYSTEM RESET ALL; ALTER ROLE {plan.db_user} RESET ALL")
        assert site.reboot()
        assert Customer(site).failures() == {}
        assert baseline.problems()
        assert baseline.run_jobs()
        lost = {finding.subject for finding in baseline.findings if finding.kind == "local"}
        assert lost == {setting.name for setting in site.local_settings}


def test_a_setting_that_the_fault_took_away_is_not_asked_for():
    site = Site(plan := Plan.draw(1, ["behaviour"]))
    healthy = dict(site.files)
    site.files[plan.site_conf] = Site(Plan.draw(1)).files[plan.site_conf]
    with site.start():
        baseline = watch(site, healthy)
        baseline.record_page()
        assert baseline.problems() == []
