"""An Atropos environment: `python -m pagergym.adapters.atropos serve|process|evaluate`."""

from __future__ import annotations

import asyncio
import json
import logging
import statistics
import time
from typing import Any

from pydantic import Field

from pagergym.adapters import extras, solo
from pagergym.adapters.tokens import TokenTranscript
from pagergym.agents import chat
from pagergym.agents.parsing import actions_from_text
from pagergym.core.errors import InfrastructureError, InputError, PagergymError
from pagergym.core.messages import Grade
from pagergym.runs.draws import TaskDraws
from pagergym.runs.selection import select

with extras.importing("atropos"):
    from atroposlib.envs.base import APIServerConfig, BaseEnv, BaseEnvConfig

# What Atropos puts in `masks` and in `inference_logprobs` for a token that was not sampled.
UNSAMPLED_MASK = -100
UNSAMPLED_LOGPROB = 1.0

_TRIES = 3
_MAX_UNSCORED_GROUPS = 10

_log = logging.getLogger(__name__)

Played = tuple[TokenTranscript | None, Grade]


class PagergymConfig(BaseEnvConfig):
    """The settings that follow `--env.` on the command line."""

    tasks: str = Field("desk", description="Selectors, with commas between them.")
    tiers: str | None = Field(None, description="Only these tiers, with commas between them.")
    seed: int = Field(0, description="Fixes the order of training tasks.")
    overrides: str = Field("{}", description="A JSON object of arguments for pagergym.make.")
    server: str | None = Field(None, description="The URL of a `pagergym serve` to play on.")
    max_reply_tokens: int = Field(1024, ge=1, description="The longest reply.")
    temperature: float = Field(1.0, ge=0, description="For sampling.")
    eval_split: str = Field("public", description="The split that `evaluate` plays.")
    eval_limit: int | None = Field(None, description="At most so many tasks in `evaluate`.")
    wandb: bool = Field(False, description="Replaces use_wandb, which Atropos turns on by itself.")


class PagergymEnv(BaseEnv):
    """Tool calls are JSON in the reply, so that any chat template will do."""

    name = "pagergym"
    env_config_cls = PagergymConfig

    def __init__(self, config: PagergymConfig, *args: Any, **settings: Any) -> None:
        config.use_wandb = config.wandb
        config.wandb_name = config.wandb_name or self.name
        self._selectors = config.tasks.split(",")
        self._overrides = _json_object(config.overrides)
        self._failures = 0
        self._fatal: PagergymError | None = None
        self._unscored = 0
        self._to_log: dict[str, float] = {}
        super().__init__(config, *args, **settings)

    @classmethod
    def config_init(cls) -> tuple[PagergymConfig, list[APIServerConfig]]:
        config = PagergymConfig(use_wandb=False, max_token_length=16_384, worker_timeout=-1)
        url = "http://127.0.0.1:9001/v1"
        return config, [APIServerConfig(base_url=url, api_key="x", server_type="vllm")]

    async def setup(self) -> None:
        self._draws: TaskDraws | None = None
        self.drawn = 0  # `load_checkpoint` sets it by this name

    def save_checkpoint(self, step: int, data: object = None) -> None:
        super().save_checkpoint(step, {"drawn": self.drawn})

    async def get_next_item(self) -> str:
        if self._fatal:
            raise self._fatal
        if self._draws is None:
            self._draws = TaskDraws(self._selectors, tiers=self.config.tiers, seed=self.config.seed)
            self._draws.restore({"drawn": self.drawn, "tracks": {}})
        self.drawn += 1
        return self._draws.draw()

    async def collect_trajectories(self, task: str) -> tuple[dict[str, Any] | None, list[str]]:
        try:
            return await self._group(task)
        except PagergymError as error:
            self._fatal = error  # Atropos only logs what is raised here, and goes on for ever
            raise

    async def _group(self, task: str) -> tuple[dict[str, Any] | None, list[str]]:
        """Atropos has no "unscored": such an episode is played again, or its group left out."""
        group = await asyncio.gather(*(self._scored(task) for _ in range(self.config.group_size)))
        transcripts = [said for said, grade in group if said and grade.reward is not None]
        if len(transcripts) < len(group):
            self._failures += 1
            if self._failures >= _MAX_UNSCORED_GROUPS:
                raise InfrastructureError(f"{self._failures} groups running were unscored.")
            return None, []
        self._failures = 0
        for transcript in transcripts:
            transcript.trim()
        return {
            "tokens": [transcript.ids for transcript in transcripts],
            "masks": [_mask(transcript) for transcript in transcripts],
            "inference_logprobs": [_logprobs(transcript) for transcript in transcripts],
            "scores": [grade.reward for _, grade in group],
            "generation_params": {"temperature": self.config.temperature},
            "group_overrides": {},
        }, []

    async def evaluate(self, *args: Any, **settings: Any) -> None:
        config, started = self.config, time.time()
        tasks = select(
            self._selectors, tiers=config.tiers, split=config.eval_split, limit=config.eval_limit
        )
        workers = asyncio.Semaphore(config.max_eval_workers)

        async def graded(task: str) -> Grade:
            async with workers:
                return (await self._play(task, "eval"))[1]

        grades = await asyncio.gather(*map(graded, tasks))
        rewards = [grade.reward for grade in grades if grade.reward is not None]
        metrics: dict[str, float] = {"eval/unscored": len(grades) - len(rewards)}
        if rewards:
            metrics["eval/reward"] = statistics.fmean(rewards)
            metrics["eval/solved"] = sum(grade.solved for grade in grades) / len(rewards)
        samples = [
            {"task": task, "grade": grade.model_dump(mode="json")}
            for task, grade in zip(tasks, grades, strict=True)
        ]
        print(json.dumps(metrics), flush=True)
        await self.evaluate_log(metrics, samples=samples, start_time=started, verbose=False)
        self._to_log.update(metrics)

    async def wandb_log(self, wandb_metrics: dict[str, Any] | None = None) -> None:
        own, self._to_log = {**self._to_log, "train/unscored": self._unscored}, {}
        await super().wandb_log({**(wandb_metrics or {}), **own})

    async def _scored(self, task: str) -> Played:
        for _ in range(_TRIES):
            transcript, grade = await self._play(task, "train")
            if grade.unscored is None:
                break
            self._unscored += 1
            _log.warning("An episode of %s is unscored: %s", task, grade.unscored)
        return transcript, grade

    async def _play(self, task: str, purpose: str) -> Played:
        try:
            async with solo.playing(task, self.config.server, self._overrides) as episode:
                first = await episode.areset()
                if first.grade:
                    return None, first.grade
                opening = chat.chat_messages(first, (), native=False)
                transcript = TokenTranscript(self.tokenizer, opening)
                if self._room(transcript) < 1:
                    raise InputError(
                        f"The briefing of {task} takes {len(transcript.ids)} tokens. "
                        "Raise --env.max_token_length, and the trainer's limit."
                    )
                while not episode.done and self._room(transcript) > 0:
                    await self._turn(episode, transcript, purpose)
                return transcript, await solo.settle(episode)
        except InfrastructureError as error:
            return None, Grade(reward=None, unscored=str(error))

    async def _turn(
        self, episode: solo.AnyEpisode, transcript: TokenTranscript, purpose: str
    ) -> None:
        try:
            _, ids, logprobs, _ = await self.server.tokens_and_logprobs_completion(
                input_ids=list(transcript.ids),
                n=1,
                max_tokens=min(self.config.max_reply_tokens, self._room(transcript)),
                temperature=self.config.temperature,
                split=purpose,
            )
        except Exception as error:
            raise InfrastructureError(f"the model server failed: {error!r}") from error
        results = []
        for action in actions_from_text(transcript.say(ids[0], logprobs[0])):
            results.append(chat.observation_text(await episode.astep(action)))
            if episode.done:
                return
        transcript.hear("\n\n".join(results))

    def _room(self, transcript: TokenTranscript) -> int:
        """Atropos drops a group that reaches the limit, which would be a way to avoid a score."""
        limits = (self.config.max_token_length, self.max_token_len)
        return int(min(limit for limit in limits if limit > 0)) - 1 - len(transcript.ids)


def _mask(transcript: TokenTranscript) -> list[int]:
    pairs = zip(transcript.ids, transcript.logprobs, strict=True)
    return [UNSAMPLED_MASK if logprob is None else token for token, logprob in pairs]


def _logprobs(transcript: TokenTranscript) -> list[float]:
    return [UNSAMPLED_LOGPROB if logprob is None else logprob for logprob in transcript.logprobs]


def _json_object(text: str) -> dict[str, Any]:
    try:
        return {**json.loads(text)}
    except (ValueError, TypeError):
        raise InputError('overrides must be a JSON object, such as {"max_steps": 20}.') from None


if __name__ == "__main__":
    PagergymEnv.cli()
