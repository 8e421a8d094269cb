"""For faults in which a client holds on to the database."""

from __future__ import annotations

from pagergym.systems.shop.site import Site


def sessions_cut_off(site: Site) -> int:
    """How many sessions the server has ended itself, on request or after a time-out.

    That hides a client's fault and does not cure it, wherever the request comes from.
    """
    [(count,)] = site.rows(
        "SELECT sessions_killed + sessions_fatal FROM pg_catalog.pg_stat_database"
        " WHERE datname = current_database()"
    )
    return int(count)
