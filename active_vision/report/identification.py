"""The report of an identification: each view, and how belief moved."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from matplotlib.axes import Axes

from active_vision.report.page import Facts, Pictures, Section, Table, Text, write_page
from active_vision.report.style import COLOURS, GREY, MARKERS, name_lines, save_chart
from active_vision.storage import save_json

if TYPE_CHECKING:
    from active_vision.recognition import Identification

MOST_NAMES = 4  # in the figure and the table


def write_identification_report(result: Identification, folder: Path) -> Path:
    """Write `report.html`, its figure and `identification.json` into `folder`."""
    save_json(folder / "identification.json", result.to_json())
    match, steps, chances = result.match, result.steps, _chances(result)
    facts = {"Name": match.name_text, "Confidence": match.confidence_text, "Views": f"{len(steps)}"}
    if match.name is not None:
        facts["Angle at the first look"] = f"{match.angle:.1f}°"
    answer: list[Facts | Text] = [Facts(facts)]
    if match.ambiguous:
        answer.append(Text(f"The angle is {match.angle_text}."))
    if not result.sure:
        answer.append(Text(f"It stopped short of {result.wanted:.1%} confidence.", warning=True))
    pictures = [
        (
            step.image,
            f"{n}. At {step.angle:.0f}°: {step.match.name_text}, {step.match.confidence_text}",
        )
        for n, step in enumerate(steps, 1)
    ]
    rows = [
        [f"{n + 1}", f"{step.angle:.1f}°", step.reason, *(f"{c[n]:.3f}" for c in chances.values())]
        for n, step in enumerate(steps)
    ]
    table = Table(["View", "Table at", "Why", *chances], rows, "The chances after each view.")
    caption = (
        "Belief after each view. The table stops turning once a chance passes the dotted line."
    )
    belief = save_chart([partial(_plot_belief, result, chances)], folder, "belief", caption, 2.2)
    sections = [
        Section("Answer", answer),
        Section("Views", [Pictures(pictures)]),
        Section("Belief", [belief, table]),
    ]
    return write_page(folder, f"Identifying {result.source}", str(result), sections)


def _chances(result: Identification) -> dict[str, list[float]]:
    """After each view: the chances of the names that ever stood highest, then of a stranger."""
    beliefs = [step.match.candidates for step in result.steps]
    names = dict.fromkeys(name for belief in reversed(beliefs) for name in belief)
    chances = {name: [belief.get(name, 0.0) for belief in beliefs] for name in names}
    leaders = sorted(chances, key=lambda name: -max(chances[name]))[:MOST_NAMES]
    return {name: chances[name] for name in leaders} | {
        "unknown": [s.stranger for s in result.steps]
    }


def _plot_belief(result: Identification, chances: dict[str, list[float]], ax: Axes) -> None:
    looks = range(1, len(result.steps) + 1)
    colours = *COLOURS[: len(chances) - 1], GREY
    lines = {
        name: ax.plot(looks, chances[name], color=colour, marker=marker, ms=5, clip_on=False)[0]
        for name, colour, marker in zip(chances, colours, MARKERS, strict=False)
    }
    ax.axhline(result.wanted, color=GREY, linestyle=":", linewidth=0.8)
    ax.set_xticks(looks, [f"{step.angle:.0f}°" for step in result.steps])
    ax.set(xlim=(0.7, len(looks) + 0.3), ylim=(0, 1.02))
    ax.set(xlabel="The table's angle at each view, in order", ylabel="Chance")
    name_lines(ax, lines)
