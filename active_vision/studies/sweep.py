"""Sweeps: many sources, thresholds, start angles and policies (Chandrasekaran 1997, 3.2, 3.3)."""

import hashlib
import json
import logging
import shutil
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from active_vision.errors import ActiveVisionError, InputError
from active_vision.exploration.policies import explain_fault
from active_vision.exploration.view_cache import ViewCache
from active_vision.storage import PathLike, is_blank, load_json, prepare_folder, save_json
from active_vision.studies.object_study import (
    ObjectStudy,
    Row,
    study_source,
    study_views,
    take_views,
)
from active_vision.studies.plan import Plan
from active_vision.studies.results import Sweep, write_captures
from active_vision.studies.workers import ClusterLostError, DaskWorkers, LocalWorkers, Workers
from active_vision.tables import write_csv
from active_vision.turntables import Turntable
from active_vision.turntables.sources import source_kind

FORMAT = 1

DEMO_SCENES = ("teapot", "robot", "train", "duck", "gear", "vase")
DEMO_PLAN = Plan(thresholds=(0.02, 0.03, 0.04, 0.05, 0.065, 0.08))

_MOST_PARTS = 8  # each part opens the source anew


def sweep(
    sources: Sequence[PathLike | Turntable],
    plan: Plan,
    out: PathLike,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    resume: bool = False,
    details: int = 8,
    on_source: Callable[[str, ObjectStudy | None], None] | None = None,
) -> Sweep:
    """Run the plan on each source, and write `sweep.csv` and `captures.csv`.

    A source that fails costs no other.

    Args:
        sources: As for `open_source`, but no rigs; or open turntables, which go by their names.
        plan: The runs to make, and how to open the sources.
        out: An empty or new folder. It gets each source's result as soon as that is ready.
        jobs: How many sources or parts of one are worked on at once. By default, one a core.
        scheduler: The address of a Dask scheduler, to use in place of this machine.
        resume: Keep the results that `out` already holds.
        details: How many sources, from the first, keep example runs for the report.
        on_source: Called with each source and its result, or None, as they finish.
    """
    queued = _by_name(sources)
    plan.check_thresholds(bool(plan.features) or any(queued.values()))
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs is {jobs}; give 1 or more, or None for one a core.")
    rows: dict[str, list[Row]] = {}
    failures: dict[str, ActiveVisionError] = {}
    pending: dict[Future[ObjectStudy], str] = {}

    def collect(future: Future[ObjectStudy]) -> None:
        source, study = pending.pop(future), None
        try:
            rows[source] = (study := future.result()).rows
        except ClusterLostError:
            raise
        except ActiveVisionError as error:
            failures[source] = error
            logging.getLogger(__name__).warning("Left out %s. %s", source, error)
        if on_source:
            on_source(source, study)

    workers = DaskWorkers(scheduler, jobs) if scheduler else LocalWorkers(jobs)
    threads = ThreadPoolExecutor(workers.count)
    try:
        folder = _open_folder(out, list(queued), plan, resume)
        parts = min(max(1, workers.count // len(queued)), _MOST_PARTS)
        for number, (source, table) in enumerate(queued.items()):
            saved, detailed = _part_file(folder, source), number < details
            task: Callable[[], ObjectStudy]
            task = partial(_study_source, source, plan, detailed, workers, parts)
            if table:
                while len(pending) > workers.count:  # so that few views wait in memory
                    collect(next(as_completed(pending)))
                task = _study_table(table, plan, detailed, workers, saved)
            pending[threads.submit(_load_or_make, saved, task)] = source
        for future in as_completed(pending):
            collect(future)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        workers.close()

    done = [source for source in queued if source in rows]
    runs = [{"source": source, **row} for source in done for row in rows[source]]
    if runs:
        write_captures(folder / "captures.csv", {name: _part_file(folder, name) for name in done})
        write_csv(folder / "sweep.csv", runs)
    elif not resume and all(isinstance(error, InputError) for error in failures.values()):
        shutil.rmtree(folder / "parts")  # only the plan, which would bar the corrected command
    return Sweep(folder, runs, failures)


def _by_name(sources: Sequence[PathLike | Turntable]) -> dict[str, Turntable | None]:
    """Each source once, with its table if it is one."""
    if isinstance(sources, str | Path | Turntable) or not (sources := list(sources)):
        raise InputError("Give a list of one or more sources.")
    named: dict[str, Turntable | None] = {}
    for source in sources:
        table = source if isinstance(source, Turntable) else None
        if named.setdefault(name := table.name if table else str(source), table) is not table:
            raise InputError(f"Two sources are called {name}. Give each table its own `name`.")
    return named


def _open_folder(out: PathLike, sources: Sequence[str], plan: Plan, resume: bool) -> Path:
    saved = Path(out, "parts", "plan.json")
    if resume and not (saved.exists() or (Path(out).is_dir() and is_blank(Path(out)))):
        raise InputError(f"{out} holds no sweep to resume. Check the folder, or start anew.")
    if resume and saved.exists():
        earlier = {"seeds": 1} | load_json(saved, "sweep", FORMAT)
        if not _agree(earlier, json.loads(json.dumps(plan.to_record()))):
            raise InputError(f"{out} was begun with other settings, given in {saved}. Use those.")
    folder = prepare_folder(out, reuse=resume)
    dropped = set(saved.parent.glob("*.npz")) - {_part_file(folder, source) for source in sources}
    if dropped and (folder / "sweep.csv").exists():
        raise InputError(
            f"{out} holds the results of sources that were not given, and sweep.csv would lose "
            "them. Give every source again, as it was typed, or start anew."
        )
    saved.parent.mkdir(exist_ok=True)
    save_json(saved, {"format": FORMAT, **plan.to_record()})
    return folder


def _agree(earlier: Any, now: Any) -> bool:
    """Whether two plans are the same. A setting that one of them lacks was not set."""
    if isinstance(earlier, dict) and isinstance(now, dict):
        return all(_agree(earlier.get(key), value) for key, value in now.items())
    return bool(earlier == now or not (earlier or now))


def _part_file(folder: Path, source: str) -> Path:
    return folder / "parts" / f"{hashlib.sha256(ascii(source).encode()).hexdigest()[:16]}.npz"


def _load_or_make(saved: Path, task: Callable[[], ObjectStudy]) -> ObjectStudy:
    with suppress(InputError):  # if it is missing or damaged, it is done again
        return ObjectStudy.load(saved)
    try:
        study = task()
    except ActiveVisionError:
        raise
    except Exception as error:  # a library's own failure on one odd file must not end the study
        raise explain_fault(error) from error
    study.save(saved)
    return study


def _study_source(
    source: str, plan: Plan, detailed: bool, workers: Workers, parts: int
) -> ObjectStudy:
    if parts == 1 or source_kind(source) == "video":  # which can only be read from its start
        return workers.call_on_source(study_source, source, plan, detailed)
    take = partial(workers.call_on_source, take_views, source, plan)
    with ThreadPoolExecutor(parts) as threads:
        cache = ViewCache.join(list(threads.map(take, [(part, parts) for part in range(parts)])))
    return workers.call(study_views, cache, plan, detailed)


def _study_table(
    table: Turntable, plan: Plan, detailed: bool, workers: Workers, saved: Path
) -> Callable[[], ObjectStudy]:
    """Take the views now, since a table may belong to this thread. Give the rest of the work."""
    with suppress(InputError):
        study = ObjectStudy.load(saved)
        return lambda: study
    views: Future[ViewCache] = Future()
    try:
        views.set_result(ViewCache.take(table, plan.starts, plan.sphere))
    except Exception as error:  # to be reported as the failure of any other source is
        views.set_exception(error)
    return lambda: workers.call(study_views, views.result(), plan, detailed)
