"""One worker's hold on a run, or on one of its trials: journaled calls and queued work."""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar
from uuid import uuid4

from skillratchet import logs
from skillratchet.archive import Archive, Scope, Session, comments, journal, runs, skills, trials
from skillratchet.archive.journal import Entries
from skillratchet.archive.leases import Lease
from skillratchet.archive.tables import Json
from skillratchet.hashing import content_key
from skillratchet.records import Progress
from skillratchet.settings.run import NO_SKILL, Role
from skillratchet.skills import Skill
from worker.engine import roles
from worker.engine.budget import OUT_OF_TIME, Budget, Hold
from worker.engine.heartbeat import Heartbeat
from worker.engine.recorder import Recorder
from worker.engine.signals import BudgetSpent, Failure, Fault, Waiting
from worker.models import Message, ModelError, Reply, Request
from worker.prompts import render

P = ParamSpec("P")
T = TypeVar("T")
PROBE_TOKENS = 64

log = logging.getLogger(__name__)


class RunContext:
    def __init__(self, archive: Archive, lease: Lease, run_id: str, heartbeat: Heartbeat) -> None:
        self.archive, self.lease, self.heartbeat = archive, lease, heartbeat
        with archive.scope(lease.project_id) as scope:
            self.run = runs.get(scope, run_id)
            payer = runs.get(scope, self.run.parent_id) if self.run.parent_id else self.run
            self.checkpoint = self.run.checkpoint
            self.settings = runs.settings_of(self.run)
            names = {self.settings.model_for(role) for role in self.settings.roles}
            self._models = {
                name: roles.connect(scope, archive, name, self.settings.concurrency, self.say)
                for name in names
            }
        self.step = 0 if self.run.phase == "pilot" else self.run.step + 1
        logs.note(run=run_id, step=self.step)
        self.recorder = Recorder(archive, lease, self.run)
        shared = lease.queue != "runs" or payer is not self.run or self.settings.is_outer
        self.budget = Budget(archive, payer, shared)
        self.awaited: dict[str, Json] = {}  # trials to queue when the run lets go
        self._asked: Counter[str] = Counter()
        self._skills: dict[str, Skill] = {}

    def model(self, role: Role) -> roles.RoleModel:
        return self._models[self.settings.model_for(role)]

    def say(self, activity: str) -> None:
        self.heartbeat.progress = Progress(activity=activity)

    def skill(self, version: str) -> Skill:
        if version not in self._skills:
            with self.archive.scope(self.lease.project_id) as scope:
                self._skills[version] = skills.load(scope, version)
        return self._skills[version]

    def skill_or_none(self, version: str) -> Skill | None:
        return None if version == NO_SKILL else self.skill(version)

    def guidance(self) -> list[str]:
        with self.archive.session() as session:
            return comments.guidance(session, self.run.id)

    def next_step(self) -> None:
        log.info("Committed the step.")
        self.step += 1
        logs.note(step=self.step)
        self._asked.clear()
        self._skills.clear()

    async def read(
        self, query: Callable[Concatenate[Session, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        def in_thread() -> T:
            with self.archive.session() as session:
                return query(session, *args, **kwargs)

        return await asyncio.to_thread(in_thread)

    def write(
        self, change: Callable[Concatenate[Scope, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        with self.archive.scope(self.lease.project_id, write=True) as scope:
            return change(scope, *args, **kwargs)

    async def call(self, role: Role, request: Request, purpose: object) -> Reply:
        """One model call, or its journaled reply. `purpose` tells equal requests apart."""
        return await self.call_as(self.call_key(role, request, purpose), role, request)

    def call_key(self, role: Role, request: Request, purpose: object) -> str:
        key = content_key(purpose, role, request)
        self._asked[key] += 1
        return f"{key}:{self._asked[key]}"

    async def call_as(self, key: str, role: Role, request: Request) -> Reply:
        replaying = max(self.lease.epoch, self.run.epoch) > 1  # a trial is made anew after a pause
        if replaying and (journaled := await self.read(journal.reply, self.run.id, key)):
            return Reply.model_validate(journaled)
        return await self._pay(role, request, key)

    async def probe(self, role: Role) -> None:
        """Raises a Fault unless the model answers now."""
        greeting = Message(role="user", content=render("probe"))
        await self._pay(role, Request(messages=(greeting,), max_tokens=PROBE_TOKENS), "probe")

    async def trial(self, queue: str, kind: str, payload: Json, needs: str = "") -> Json:
        """The result of this work if another worker has done it; else the run waits for it."""
        key = content_key(kind, payload)
        if (trial := await self.read(trials.finished, self.run.id, key)) is None:
            self.budget.check_time()
            limits = self.budget.limits.model_dump()
            work = {"queue": queue, "kind": kind, "payload": payload | {"limits": limits}}
            self.awaited[key] = {"key": key, "needs": needs, **work}
            raise Waiting
        if trial.error and trial.error["kind"] == "budget":
            raise BudgetSpent(trial.error["message"])
        if trial.error and trial.error["kind"] == "fatal":
            raise Failure(trial.error["message"])
        if trial.error:
            raise Fault(**trial.error)
        return trial.result or {}

    async def close(self) -> None:
        for role_model in self._models.values():
            await role_model.model.aclose()

    async def _pay(self, role: Role, request: Request, key: str) -> Reply:
        model = self.model(role)
        async with self.budget.hold(model.most_usd(request)) as held:
            try:
                self.heartbeat.check()
                self.budget.check_time()
                reply = await self._complete(role, request, held)
            except TimeoutError:
                raise BudgetSpent(OUT_OF_TIME) from None  # it may be billed, so its hold stays
            except Exception:
                if held.usd:
                    await self.recorder.write(Entries(usd_freed=held.usd))
                raise
            row = {
                "id": uuid4().hex,
                "run_id": self.run.id,
                "step": self.step,
                "key": key,
                "role": role,
                "model": model.name,
                "request": None if role == "target" else request.model_dump(mode="json"),
                "reply": reply.model_dump(),
                "usd": model.usd(reply),
            }
            await self.recorder.write(Entries(calls=[row], usd_freed=held.usd))
        return reply

    async def _complete(self, role: Role, request: Request, held: Hold) -> Reply:
        async def on_timeout() -> None:
            await self.budget.forfeit(held)
            self.heartbeat.check()  # a worker that was frozen wakes up to timeouts

        model = self.model(role)
        try:
            async with asyncio.timeout(self.budget.seconds_left):
                return await model.model.complete(request, on_timeout)
        except ModelError as error:
            raise Fault(error.kind, f"The {role} model {model.name}: {error}") from None
