"""What the two papers' experiments have in common: their results, and how they are kept."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from active_vision.studies.labelled import Labelled
from active_vision.tables import write_csv


class Claim(NamedTuple):
    """A statement in a paper, and what was measured against it."""

    paper: str
    measured: str
    holds: bool | None  # None if the data given cannot tell


@dataclass(frozen=True)
class Reproduction:
    """One row for each point of the figures, and the paper's claims judged by them."""

    data: Labelled
    rows: list[dict[str, Any]]
    claims: list[Claim]

    def save(self, folder: Path, name: str) -> None:
        write_csv(folder / f"{name}.csv", self.rows)
        save_claims(folder, self.claims)


def save_claims(folder: Path, claims: list[Claim]) -> None:
    write_csv(folder / "claims.csv", [claim._asdict() for claim in claims])


def column(rows: list[dict[str, Any]], name: str, **where: Any) -> np.ndarray:
    """The values of one column, in the rows that match."""
    return np.array([row[name] for row in rows if where.items() <= row.items()])
