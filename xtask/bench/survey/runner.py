"""Runs the sides of a row, each in a process of its own, and finds the row's ratio."""

import multiprocessing
import os
import signal
import statistics
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

import numpy as np
from contenders import Figures

from .checks import Check
from .data import Data
from .sides import Case, Job, SelfTimed, Side

#: The most seconds for one call.
CAP = 20
#: A peer is stopped once it has taken this many times as long as dualfit, and `PATIENCE` seconds.
FAR_BEHIND, PATIENCE = 10, 2.0
#: A call is repeated until so many seconds have passed, and its median time counts.
REPEAT_SECONDS = 0.4
#: Each side first runs on so few rows, untimed, to import, compile and start its threads.
WARM_UP_ROWS = 200
#: The seconds for that, and again for untimed preparation and for the check.
SET_UP_SECONDS = 40


@dataclass(frozen=True)
class Outcome:
    """With no `loss`, the side either failed or was stopped after `seconds`."""

    seconds: float
    loss: float | None = None
    remark: str = ""
    failed: bool = False


def timed(job: Job, cap: float) -> tuple[float, Any]:
    """The median time. The alarm's default action ends the process, even inside native code."""
    times: list[float] = []
    until = time.perf_counter() + REPEAT_SECONDS
    while not times or time.perf_counter() < until:
        signal.setitimer(signal.ITIMER_REAL, cap)
        start = time.perf_counter()
        result = job()
        seconds = time.perf_counter() - start
        times.append(result.seconds if isinstance(result, SelfTimed) else seconds)
    return statistics.median(times), result


def status(result: Any) -> str:
    """dualfit's status, if it is not that of a finished fit."""
    found = getattr(getattr(result, "certificate_", None), "status", "optimal")
    found = result.printed.get("status", found) if isinstance(result, SelfTimed) else found
    return "" if found in ("optimal", "stationary") else str(found)


def child(side: Side, data: Data, check: Check, cap: float, folder: str, pipe: Connection) -> None:
    """Sends what would be the outcome if the process were to end now, after each stage."""
    os.setpgid(0, 0)
    os.chdir(folder)
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    warnings.showwarning = lambda *_, **__: None
    try:
        signal.setitimer(signal.ITIMER_REAL, SET_UP_SECONDS)
        with suppress(ValueError, RuntimeError):  # so few rows need not make a sound problem
            side(data.few(WARM_UP_ROWS))()
        job = side(data)
        pipe.send(Outcome(cap))
        seconds, result = timed(job, cap)
        pipe.send(Outcome(seconds, remark="its check did not end", failed=True))
        signal.setitimer(signal.ITIMER_REAL, SET_UP_SECONDS)
        if not np.isfinite(loss := float(check.loss(result, data))):
            raise ArithmeticError(f"its {check.name} is {loss}")
        pipe.send(Outcome(seconds, loss, status(result)))
    except Exception as error:  # noqa: BLE001 - a peer may be missing, or refuse the problem
        pipe.send(Outcome(cap, remark=f"{type(error).__name__}: {error}"[:120], failed=True))


def measure(side: Side, data: Data, check: Check, cap: float) -> Outcome:
    """Forking shares the data. It is safe because this process starts no solver's threads."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    outcome = Outcome(cap, remark="its set-up did not end", failed=True)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        arguments = side, data, check, cap, folder, sender
        process = multiprocessing.get_context("fork").Process(target=child, args=arguments)
        process.start()
        assert process.pid
        try:
            process.join()
        finally:
            # A command or a worker that the side left running would slow the next side down.
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)
    while receiver.poll():
        outcome = receiver.recv()
    if process.exitcode not in (0, -signal.SIGALRM):
        return Outcome(cap, remark=f"exit code {process.exitcode}", failed=True)
    return outcome


@dataclass(frozen=True)
class Row:
    check: Check
    ours: Outcome
    peers: dict[str, Outcome]

    def excess(self, peer: Outcome) -> float | None:
        """How much worse than dualfit's the peer's result is, if both have one."""
        if peer.loss is None or self.ours.loss is None:
            return None
        return self.check.excess(peer.loss, self.ours.loss)

    def passes(self, peer: Outcome) -> bool:
        return peer.loss is not None and (self.excess(peer) or 0) <= self.check.tolerance

    @property
    def rival(self) -> str:
        """The fastest peer that passes; failing that, one that fell short or was stopped."""

        def rank(name: str) -> tuple[bool, bool, float]:
            peer = self.peers[name]
            return peer.failed, not self.passes(peer), peer.seconds

        return min(self.peers, key=rank)

    @property
    def ratio(self) -> float | None:
        peer = self.peers[self.rival]
        unknown = peer.failed or self.ours.failed or (peer.loss is None and self.ours.loss is None)
        return None if unknown else peer.seconds / self.ours.seconds

    @property
    def quality(self) -> str:
        """Whose result is worse by more than the check allows, if anybody's."""
        excess = self.excess(self.peers[self.rival]) or 0
        return "" if abs(excess) <= self.check.tolerance else "peer" if excess > 0 else "dualfit"

    def notes(self) -> Iterator[str]:
        if self.quality:
            excess = abs(self.excess(self.peers[self.rival]) or 0)
            whose = "the peer" if self.quality == "peer" else "dualfit"
            yield f"{self.check.name}: {whose} is worse by {excess:.2g}"
        if self.ours.remark and not self.ours.failed:
            yield f"dualfit ended at `{self.ours.remark}`"
        sides = {"dualfit": self.ours} | self.peers
        yield from (f"{name} failed ({side.remark})" for name, side in sides.items() if side.failed)


def survey(name: str, case: Case, seed: int, rows: int | None) -> Figures:
    """Another seed than 0 gives other generated data, and fewer rows of all but the smallest."""
    data = case.data(seed) if rows is None else case.data(seed).few(rows)
    if seed and "precomputed" not in name and "tiny" not in name:
        data = data.head(int(len(data.y) * np.random.default_rng(seed).uniform(0.5, 0.9)))
    row = Row(case.check, measure(case.ours, data, case.check, CAP), {})
    cap = min(CAP, max(PATIENCE, FAR_BEHIND * row.ours.seconds))
    for peer, side in case.peers.items():
        row.peers[peer] = outcome = measure(side, data, case.check, cap)
        if row.passes(outcome):
            cap = min(cap, 1.2 * outcome.seconds + 0.1)

    behind = {
        "no result": row.ratio is None,
        "speed": (row.ratio or 1) < 1,
        "quality": row.quality == "dualfit",
    }
    return {
        "shape": data.x.shape,
        "ours": vars(row.ours),
        "peers": {peer: vars(outcome) for peer, outcome in row.peers.items()},
        "peer": row.rival,
        "ratio": row.ratio,
        "notes": list(row.notes()),
        "short": [reason for reason, holds in behind.items() if holds],
    }
