"""Sweeps: many sources, thresholds, start angles and policies (Chandrasekaran 1997, 3.2, 3.3)."""

import hashlib
import json
import logging
import shutil
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from active_vision.errors import ActiveVisionError, InputError, RunError
from active_vision.exploration.view_cache import ViewCache
from active_vision.storage import (
    PathLike,
    is_blank,
    load_json,
    prepare_folder,
    save_json,
    write_csv,
)
from active_vision.studies.object_study import (
    ObjectStudy,
    Plan,
    Row,
    study_source,
    study_views,
    take_views,
)
from active_vision.studies.workers import ClusterLostError, DaskWorkers, LocalWorkers, Workers
from active_vision.turntables.sources import source_kind

FORMAT = 1

DEMO_SCENES = ("teapot", "robot", "train", "duck", "gear", "vase")
DEMO_PLAN = Plan(thresholds=(0.02, 0.03, 0.04, 0.05, 0.065, 0.08))

_MOST_PARTS = 8  # each part opens the source anew


@dataclass(frozen=True)
class Sweep:
    """A finished sweep."""

    rows: list[Row]  # as in `sweep.csv`
    names: dict[str, str]  # for each source that worked, a short name that no other has
    failures: dict[str, ActiveVisionError]  # for each that did not, the reason


def sweep(
    sources: Sequence[PathLike],
    plan: Plan,
    out: PathLike,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    resume: bool = False,
    details: int = 8,
    on_source: Callable[[str, ObjectStudy | None], None] | None = None,
) -> Sweep:
    """Run the plan on each source, and write `sweep.csv`. A source that fails costs no other.

    Args:
        sources: As for `open_source`, but no rigs.
        plan: The thresholds, starts and policies, and how to open the sources.
        out: An empty or new folder. It gets each source's result as soon as that is ready.
        jobs: How many sources or parts of one are worked on at once. By default, one a core.
        scheduler: The address of a Dask scheduler, to use in place of this machine.
        resume: Keep the results that `out` already holds.
        details: How many sources, from the first, keep example runs for the report.
        on_source: Called with each source and its result, or None, as they finish.
    """
    queued = list(dict.fromkeys(map(str, sources)))
    if not queued or isinstance(sources, str):
        raise InputError("Give a list of one or more sources.")
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs is {jobs}; give 1 or more, or None for one a core.")
    rows: dict[str, list[Row]] = {}
    names: dict[str, str] = {}
    failures: dict[str, ActiveVisionError] = {}
    workers = DaskWorkers(scheduler, jobs) if scheduler else LocalWorkers(jobs)
    threads = ThreadPoolExecutor(workers.count)
    try:
        folder = _open_folder(out, queued, plan, resume)
        parts = min(max(1, workers.count // len(queued)), _MOST_PARTS)
        pending = {
            threads.submit(_study, source, plan, number < details, folder, workers, parts): source
            for number, source in enumerate(queued)
        }
        for future in as_completed(pending):
            source, study = pending.pop(future), future.result()
            if isinstance(study, ObjectStudy):
                rows[source], names[source] = study.rows, study.name
            else:
                failures[source] = study
                logging.getLogger(__name__).warning("Left out %s. %s", source, study)
            if on_source:
                on_source(source, study if isinstance(study, ObjectStudy) else None)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        workers.close()

    done = [source for source in queued if source in rows]
    table = [{"source": source, **row} for source in done for row in rows[source]]
    if table:
        write_csv(folder / "sweep.csv", table)
    elif not resume and all(isinstance(error, InputError) for error in failures.values()):
        shutil.rmtree(folder / "parts")  # only the plan, which would bar the corrected command
    uses = Counter(names.values())
    names = {source: names[source] if uses[names[source]] == 1 else source for source in done}
    return Sweep(table, names, failures)


def _open_folder(out: PathLike, sources: Sequence[str], plan: Plan, resume: bool) -> Path:
    saved = Path(out, "parts", "plan.json")
    if resume and not (saved.exists() or (Path(out).is_dir() and is_blank(Path(out)))):
        raise InputError(f"{out} holds no sweep to resume. Check the folder, or start anew.")
    if resume and saved.exists():
        earlier = load_json(saved, "sweep", FORMAT)
        if not _agree(earlier, json.loads(json.dumps(asdict(plan)))):
            raise InputError(f"{out} was begun with other settings, given in {saved}. Use those.")
    folder = prepare_folder(out, reuse=resume)
    dropped = set(saved.parent.glob("*.npz")) - {_part_file(folder, source) for source in sources}
    if dropped and (folder / "sweep.csv").exists():
        raise InputError(
            f"{out} holds the results of sources that were not given, and sweep.csv would lose "
            "them. Give every source again, as it was typed, or start anew."
        )
    saved.parent.mkdir(exist_ok=True)
    save_json(saved, {"format": FORMAT, **asdict(plan)})
    return folder


def _agree(earlier: Any, now: Any) -> bool:
    """Whether two plans are the same. A setting that one of them lacks was not set."""
    if isinstance(earlier, dict) and isinstance(now, dict):
        return all(_agree(earlier.get(key), value) for key, value in now.items())
    return bool(earlier == now or not (earlier or now))


def _part_file(folder: Path, source: str) -> Path:
    return folder / "parts" / f"{hashlib.sha256(ascii(source).encode()).hexdigest()[:16]}.npz"


def _study(
    source: str, plan: Plan, detailed: bool, folder: Path, workers: Workers, parts: int
) -> ObjectStudy | ActiveVisionError:
    saved = _part_file(folder, source)
    with suppress(InputError):  # if it is missing or damaged, it is done again
        return ObjectStudy.load(saved)
    try:
        if parts == 1 or source_kind(source) == "video":  # which can only be read from its start
            study = workers.call_on_source(study_source, source, plan, detailed)
        else:
            with ThreadPoolExecutor(parts) as threads:
                shares = [
                    threads.submit(workers.call_on_source, take_views, source, plan, (part, parts))
                    for part in range(parts)
                ]
            cache = ViewCache.join([share.result() for share in shares])
            study = workers.call(study_views, cache, plan, detailed)
    except ClusterLostError:
        raise
    except ActiveVisionError as error:
        return error
    except Exception as error:  # a library's own failure on one odd file must not end the study
        return RunError(f"{type(error).__name__}: {error}")
    study.save(saved)
    return study
