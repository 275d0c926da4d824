"""The local executor's sandboxed jobs. It keeps their logins fresh, which they cannot do inside."""

import asyncio
import time
from collections.abc import Mapping

from plait.errors import PlaitError, describe_os_error
from plait.executor.interface import Job, Outcome, Work
from plait.executor.sandbox import confinement
from plait.executor.sandbox.record import Confinement, confinement_of
from plait.process.commands import run_command
from plait.process.jobs import Order

# `claude` renews a token that has less than five minutes left.
RENEWAL_SECONDS = 120.0
_TICK_SECONDS = 5.0


class SandboxedJobs:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment
        self._renewed: dict[str, float] = {}
        self._renewing = asyncio.Lock()
        self._renewers: dict[str, asyncio.Task[None]] = {}

    async def confine(self, job: Job, work: Work, order: Order) -> Order:
        try:
            order = await asyncio.to_thread(
                confinement.confine, job, work, order, self._environment
            )
        except (PermissionError, NotADirectoryError, FileExistsError) as error:
            raise PlaitError(f"the sandbox cannot be set up: {describe_os_error(error)}") from None
        if found := self.keep_logged_in(job):
            await self._renew(found)
        return order

    async def unguard(self, lane: str) -> None:
        await asyncio.to_thread(confinement.unguard_lane, lane)

    def keep_logged_in(self, job: Job) -> Confinement | None:
        if not ((found := confinement_of(job.folder)) and found.renew_login):
            return None
        self._renewers[job.folder] = asyncio.create_task(self._keep_renewing(found))
        return found

    async def release(self, job: Job, outcome: Outcome, *, has_services: bool) -> None:
        if renewer := self._renewers.pop(job.folder, None):
            renewer.cancel()
        await asyncio.to_thread(confinement.release, job, outcome, has_services=has_services)

    async def _keep_renewing(self, found: Confinement) -> None:
        while True:
            await asyncio.sleep(_TICK_SECONDS)
            await self._renew(found)

    async def _renew(self, found: Confinement) -> None:
        """Agents that share a login share its renewals."""
        key = repr((found.renew_login, found.account))
        async with self._renewing:
            # By the wall clock, which goes on while a laptop sleeps.
            if abs(time.time() - self._renewed.get(key, 0)) >= RENEWAL_SECONDS:
                env = {**self._environment, **found.account}
                await asyncio.to_thread(run_command, found.renew_login, cwd="/", env=env)
                self._renewed[key] = time.time()
