"""The monitoring repo, checked out."""

from __future__ import annotations

from typing import cast

from pagergym.adapters.harbor.folders import Files, Folder
from pagergym.core.messages import Observation
from pagergym.core.policy import Moves, call
from pagergym.envs.alerts import repo
from pagergym.envs.alerts.task import AlertsTask
from pagergym.envs.alerts.world import AlertsWorld
from pagergym.systems.monitoring.rulebook import rule_files

_TOOLS = (
    "promtool and amtool are installed. promtool takes the `spec` of a PrometheusRule, and not "
    "the whole object. Each ticket's incident data is in incidents/, as the start of a "
    "promtool unit test."
)


class AlertsFolder(Folder):
    """An `alerts` task as files: the rules, the routes and the incidents."""

    @property
    def _task(self) -> AlertsTask:
        return cast(AlertsWorld, self.episode.world).task

    def instruction(self, first: Observation) -> str:
        rules = (first.system or "").replace(", and call submit when you are done", "")
        return f"{rules}\n\n{_TOOLS}\n\n{first.text}"

    def starter(self) -> Files:
        return self._task.files | {
            f"incidents/{key}.yaml": repo.dump(
                {
                    "evaluation_interval": f"{recording.step}m",
                    "tests": [{"input_series": [one.written() for one in recording.series]}],
                }
            )
            for key, recording in self._task.incidents.items()
        }

    def solution(self) -> Files:
        return {**self._task.files, **self._task.written(self._task.draft())}

    def hand_in(self, files: Files, first: Observation) -> Moves:
        """Other new files are never graded, and would use up the repo's room."""
        before = self._task.files
        paths = dict.fromkeys([*before, *rule_files(files)])
        changes = {
            path: text for path in paths if (text := files.get(path, "")) != before.get(path, "")
        }
        # Deletions come first, to make room.
        for path in sorted(changes, key=lambda path: len(changes[path])):
            yield call("write_file", path=path, content=changes[path])
        yield call("submit")


FOLDER = AlertsFolder
