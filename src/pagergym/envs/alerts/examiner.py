"""The released name of `grading.replayer.Replayer`."""

from pagergym.envs.alerts.grading.replayer import Replayer as Examiner

__all__ = ["Examiner"]
