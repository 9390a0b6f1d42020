"""Telling from their names whether pictures are one evenly spaced series, and in what order."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from datetime import date
from itertools import pairwise
from pathlib import Path
from statistics import median_low

from active_vision.errors import InputError
from active_vision.turntables.recorded.pictures import fold, some

_INTEGER = re.compile(r"\d+")
_DECIMAL = re.compile(r"(?:(?<![^_ =])-)?\d+(?:\.\d+)?")
_DEGREES = re.compile(rf"({_DECIMAL.pattern})[ _]?(?:deg(?:rees?)?(?![a-z])|°)")
_DAY = r"(?P<year>(?:19|20)\d\d)\D?(?P<month>0[1-9]|1[0-2])\D?(?P<day>[0-3]\d)"
_TIMESTAMPS = [
    re.compile(pattern)
    for pattern in (
        _DAY + r"\D{0,4}(?P<h>[0-2]\d)(?P<m>[0-5]\d)(?P<s>[0-5]\d)",
        _DAY + r"\D{0,4}(?P<h>\d\d?)\D(?P<m>[0-5]\d)\D(?P<s>[0-5]\d)(?: ?(?P<half>[ap])m)?",
        r"(?<!\d)(?P<h>[0-2]\d)[-.:h](?P<m>[0-5]\d)[-.:m](?P<s>[0-5]\d)",
        r"(?<!\d)(?P<s>1\d{9})(?=(?:\d{3})*(?!\d))",  # since 1970
    )
]
_COPY = re.compile(r"~\d+$|[-_ ]+(?:edited|copy)(?: \(?\d+\)?)?$")
_SESSION = 6 * 3600  # seconds without a picture, after which the next is of something else
_OR_TABLE = "or give each picture's angle in a views.csv beside them"


def one_series(paths: list[Path]) -> list[Path]:
    """The naturally sorted `paths` in the order taken. Refuses several series, or a hole."""
    if len(folders := _grouped(paths, lambda path: path.parent)) > 1:
        raise InputError(
            f"These pictures lie in {len(folders)} folders, as of several objects: "
            f"{some([str(group[0].parent) for group in folders], 3)}. Give one of them."
        )
    if len(twins := max(_grouped(paths, lambda path: fold(path.stem)), key=len)) > 1:
        raise InputError(
            f"{twins[0]} and {twins[1].name} are one view saved twice. Choose one kind with a "
            f'glob, such as "{twins[0].parent / "*"}{twins[0].suffix}".'
        )
    stamps = {path: stamp for path in paths if (stamp := _timestamp(fold(path.stem)))}
    if len(stamps) == len(paths):
        return _by_time(stamps)
    try:
        return _by_number(paths, _INTEGER)
    except InputError as error:
        try:
            return _by_number(paths, _DECIMAL)  # angles such as 7.5 or -30
        except InputError:
            raise error from None


def named_angles(paths: list[Path]) -> dict[Path, float]:
    """The angles that names such as `mug_45deg` state. Empty unless each states one of its own."""
    stems = [fold(path.stem).replace(",", ".") for path in paths]
    found = [[float(number) for number in _DEGREES.findall(stem)] for stem in stems]
    if len({_DECIMAL.sub("#", stem) for stem in stems}) > 1 or len({p.parent for p in paths}) > 1:
        return {}
    varying = [column for column in zip(*found, strict=False) if len(set(column)) > 1]
    if len(varying) != 1 or len(set(varying[0])) < len(paths) or max(map(abs, varying[0])) > 1e6:
        return {}
    return dict(zip(paths, varying[0], strict=True))


def check_degrees(paths: list[Path]) -> list[str]:
    """Bare numbers may count degrees. Refuse a hole at the end of the turn, and note an arc."""
    ends = [_DECIMAL.findall(path.stem)[-1:] for path in (paths[0], paths[-1])]
    if not all(ends):
        return []
    first, last = (float(end[0]) for end in ends)
    step = (last - first) / (len(paths) - 1)
    if step < 2 or 360 % step or last >= 360 or len(paths) * step >= 360:
        return []
    if len(paths) * step >= 320:
        raise InputError(
            f"{paths[0]} to {paths[-1].name} count degrees in steps of {step:g}, but leave a hole "
            f"at the end of the turn. Fill it, or give --arc {last - first:g}."
        )
    doubt = f"If the numbers in the names are degrees, give --arc {last - first:g}."
    return [doubt] if step >= 5 and first % step == 0 else []  # they may count a video's frames


def _timestamp(stem: str) -> tuple[str, int] | None:
    """What a name calls its series, and the time in it, in seconds."""
    if not (match := next(filter(None, (each.search(stem) for each in _TIMESTAMPS)), None)):
        return None
    parts = match.groupdict()
    hours, minutes, seconds = (int(parts.get(unit) or 0) for unit in "hms")
    if parts.get("half"):
        hours = hours % 12 + 12 * (parts["half"] == "p")
    if "year" in parts:
        month = date(int(parts["year"]), int(parts["month"]), 1)
        hours += 24 * (month.toordinal() + int(parts["day"]))
    # Android marks a motion photo so, in the midst of the others.
    name = stem[: match.start()].split("_")[0].replace("mvimg", "img")
    return name, 3600 * hours + 60 * minutes + seconds


def _by_time(stamps: dict[Path, tuple[str, int]]) -> list[Path]:
    paths = sorted(stamps, key=lambda path: stamps[path][1])
    series = _grouped(paths, lambda path: stamps[path][0])
    if sum(len(group) > 2 for group in series) > 1:
        raise _several(series)
    if len(series) > 1 and max(map(len, series)) > 2:
        raise _strays(series)
    originals = _grouped(paths, lambda path: _COPY.sub("", fold(path.stem)))
    if len(twins := max(originals, key=len)) > 1:
        raise InputError(f"{twins[0]} and {twins[1].name} are one view saved twice. Remove one.")
    gaps = [stamps[after][1] - stamps[before][1] for before, after in pairwise(paths)]
    if gaps and max(gaps) > max(_SESSION, 10 * median_low(gaps)):
        before, after = paths[gaps.index(max(gaps)) :][:2]
        raise InputError(
            f"{before} and {after.name} were taken {max(gaps) / 3600:,.0f} hours apart, so these "
            f"pictures may not be one turn. Move the others away, use a glob, {_OR_TABLE}."
        )
    return paths


def _by_number(paths: list[Path], number: re.Pattern[str]) -> list[Path]:
    numbers = {path: [float(n) for n in number.findall(fold(path.stem))] for path in paths}
    series = _grouped(paths, lambda path: number.sub("#", fold(path.stem)))
    if len(series) == len(paths) and not all(len(found) == 1 for found in numbers.values()):
        return paths
    if not numbers[paths[0]] and fold(paths[1].stem).startswith(fold(paths[0].stem)):
        return [paths[0], *_by_number(paths[1:], number)]  # mug, mug 2, mug 3
    if len(series) > 1:
        _refuse_mixture(series, numbers)
    paths = sorted(paths, key=numbers.__getitem__)
    columns = list(zip(*(numbers[path] for path in paths), strict=True))
    varying = [place for place, column in enumerate(columns) if len(set(column)) > 1]
    if not varying or len({tuple(found) for found in numbers.values()}) < len(paths):
        twins = max(_grouped(paths, lambda path: tuple(numbers[path])), key=len)
        raise InputError(f"{twins[0]} and {twins[1].name} have the same number. Remove one.")
    counter = columns[varying[0]]
    if len(set(counter)) < len(paths):
        raise _several(_grouped(paths, lambda path: numbers[path][varying[0]]))
    return _without_holes(paths, list(counter))


def _refuse_mixture(series: list[list[Path]], numbers: dict[Path, list[float]]) -> None:
    """Names of several patterns are one series only if they share out one run of numbers."""
    rows = [tuple(found) for found in numbers.values()]
    shared = len(set(rows)) == len(rows) and len({len(row) for row in rows}) == 1
    long = [group for group in series if len(group) > 2]
    spans = sorted((numbers[group[0]], numbers[group[-1]]) for group in long)
    if len(long) > 1 and (not shared or any(a[1] < b[0] for a, b in pairwise(spans))):
        raise _several(series)
    if not shared:
        raise _strays(series)


def _without_holes(paths: list[Path], counter: list[float]) -> list[Path]:
    if counter[-1] == 9999 and counter[0] <= 1:  # a camera's counter has rolled over
        late = sum(count < 5000 for count in counter)
        counter = counter[late:] + [count + 10000 - counter[0] for count in counter[:late]]
        paths = paths[late:] + paths[:late]
    steps = [after - before for before, after in pairwise(counter)]
    usual = median_low(steps)
    if usual > 1 and all(re.search(r"(?<!\d)[0-2]\d([0-5]\d){2}(?!\d)", p.stem) for p in paths):
        return paths  # times of day
    # Angles rounded to whole degrees step by 22 or 23, say.
    slack = 1 if usual > 2 else usual / 4
    holes = [
        f"between {before.name} and {after.name}"
        for (before, after), step in zip(pairwise(paths), steps, strict=True)
        if abs(step - usual) > slack
    ]
    if holes:
        raise InputError(
            f"The numbering in {paths[0].parent} rises by {usual:g} but has a hole or an uneven "
            f"step {some(holes, 3)}, so the angles are unknown. Restore what is missing, "
            f"renumber the pictures if they are evenly spaced, {_OR_TABLE}."
        )
    return paths


def _grouped(paths: Sequence[Path], key: Callable[[Path], Hashable]) -> list[list[Path]]:
    groups = defaultdict(list)
    for path in paths:
        groups[key(path)].append(path)
    return list(groups.values())


def _strays(series: list[list[Path]]) -> InputError:
    main = max(series, key=len)
    strays = [path.name for group in series if group is not main for path in group]
    return InputError(
        f"{main[0].parent} holds the series {main[0].name} to {main[-1].name}, and also "
        f"{some(strays)}. Move those away, choose the series with a glob, {_OR_TABLE}."
    )


def _several(series: list[list[Path]]) -> InputError:
    example = max(series, key=len)
    shared = example[0].stem
    while not all(path.stem.startswith(shared) for path in example):
        shared = shared[:-1]
    spans = [f"{group[0].name} to {group[-1].name}" for group in series if len(group) > 1]
    return InputError(
        f"These pictures are {len(series)} series, as of several objects or rings, and not one "
        f"turn: {some(spans or [str(group[0]) for group in series], 3)}. Choose one with a glob in "
        f'quotes, such as "{example[0].parent / (shared + "*")}", {_OR_TABLE}.'
    )
