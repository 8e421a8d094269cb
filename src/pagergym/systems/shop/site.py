"""A shop on a host of its own."""

from __future__ import annotations

from functools import cached_property

from pagergym.systems.components import node
from pagergym.systems.components.local import LocalSetting
from pagergym.systems.deployment import HostLayout
from pagergym.systems.shop import layout, local
from pagergym.systems.shop.plan import FILES
from pagergym.systems.shop.running import RunningShop
from pagergym.systems.templates import Files

_NODE_PACKAGES = ("express", "pg")


class Site(RunningShop):
    """Building one has no effects. Change `files` or `spec` as you like, then `start` it."""

    @cached_property
    def local_settings(self) -> list[LocalSetting]:
        """What this shop does that others do not."""
        return local.draw(self)

    @cached_property
    def files(self) -> Files:
        return layout.healthy_files(self.plan, self.records, self.authority, self.local_settings)

    def layout(self) -> list[HostLayout]:
        return [HostLayout(self.spec, self.files | node.files(*_NODE_PACKAGES))]

    def prepare(self) -> None:
        """Load the database. Only PostgreSQL must be able to start."""
        script = self.plan.render(FILES / "sql/install.sql", tables=self.records.sql())
        script += "\n".join(setting.sql for setting in self.local_settings)
        self.postgres.install(self.host, script)
        node.compile_once(self.host, *_NODE_PACKAGES)
