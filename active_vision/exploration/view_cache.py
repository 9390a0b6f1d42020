"""Every view of a source, taken once, on which any number of runs replay in milliseconds."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from active_vision.errors import InputError
from active_vision.exploration.capture import FeatureMap, as_vector
from active_vision.exploration.explorer import Explorer
from active_vision.exploration.policies import Policy
from active_vision.exploration.run import Run
from active_vision.exploration.spool import products
from active_vision.exploration.threshold import derive_threshold, probe_rows
from active_vision.geometry import Pose, ViewSpace
from active_vision.geometry.pose import Vector
from active_vision.subspace import Eigenspace
from active_vision.turntables import Turntable, View

# All the views are held at once, and so is a square matrix of their products.
MAX_VIEWS = 7_200
MAX_PIXELS = 250_000_000
_MOST_VISITS = 10  # to each pose, on average, before a policy is taken never to end
_BLOCK = 128  # views measured in one matrix product


@dataclass
class ViewCache:
    """The working images of a source. It can be pickled, and needs no open table."""

    source: dict[str, Any]
    noise: float
    spaces: dict[float, ViewSpace]  # for each start angle, and for 0, where residuals are measured
    views: dict[Pose, View]  # whose pictures are the working images
    float_pictures: bool = False
    features: FeatureMap | None = None  # stands in for the pixels

    @classmethod
    def take(
        cls,
        table: Turntable,
        starts: Iterable[float] = (0.0,),
        sphere: Sequence[float] | None = None,
        part: tuple[int, int] = (0, 1),
    ) -> Self:
        """Look once from each pose that runs from these starts may ask for.

        With `part=(i, n)`, take only the i-th of n shares; `join` puts the shares together.
        """
        spaces = {start: table.view_space(start, sphere=sphere) for start in (0.0, *starts)}
        if spaces[0].surface:  # so many poses are taken only once, whatever the start
            spaces = {start: spaces[0].starting_at(start) for start in spaces}
        poses, (index, count) = list(dict.fromkeys(p for s in spaces.values() for p in s)), part
        views, floats = dict[Pose, View](), False
        for pose in poses[len(poses) * index // count : len(poses) * (index + 1) // count]:
            image = table.working_image(view := table.look_from(pose))
            floats = floats or (not views and view.picture.dtype.kind == "f")
            views[pose] = view.replace(picture=image, mask=None, camera=None)
            if len(poses) > min(MAX_VIEWS, MAX_PIXELS / image.size):
                raise InputError(
                    f"{table.name} offers {len(poses):,} views of {image.size:,} pixels, "
                    f"and the limits are {MAX_VIEWS:,} views and {MAX_PIXELS:,} pixels in all. "
                    "Give a smaller size, a coarser step or fewer pictures."
                )
        table.confirm()
        return cls(table.describe() | {"repeatable": True}, table.noise, spaces, views, floats)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return replace(
            parts[0], views={pose: v for part in parts for pose, v in part.views.items()}
        )

    @property
    def own_units(self) -> bool:
        return self.float_pictures or self.features is not None

    @cached_property
    def vectors(self) -> dict[Pose, Any]:
        first = as_vector(self.views[self.spaces[0][0]].picture, self.features)
        return {pose: as_vector(v.picture, self.features, first) for pose, v in self.views.items()}

    @cached_property
    def coordinates(self) -> dict[Pose, Vector]:
        """n views span n dimensions at most, so n numbers a view keep every mean product."""
        rows: Any = list(self.vectors.values())
        if (width := len(rows[0])) > len(rows):
            values, vectors = np.linalg.eigh(gram := products(rows) / width)
            kept = values > values[-1] * 1e-13
            # Through the Gram matrix again, so that equal views get equal coordinates.
            axes = vectors[:, kept] * np.sqrt(kept.sum() / values[kept])
            rows = gram @ axes if kept.any() else gram
        return dict(zip(self.views, np.asarray(rows, np.float64), strict=True))

    def derived_threshold(self) -> float:
        probes = np.array([self.vectors[self.spaces[0][r]] for r in probe_rows(self.spaces[0])])
        return derive_threshold(
            probes.astype(float), 0 if self.features else self.noise, self.own_units
        )

    def follow(
        self, threshold: float, policy: str | Policy = "refine", start: float = 0.0, **settings: Any
    ) -> Explorer:
        """An explorer that has made all its moves. The arguments are `Explorer`'s.

        A `linear` policy is given coordinates, and any other the vectors themselves.
        """
        space = self.spaces[start]
        settings |= {"noise": self.noise, "source": self.source, "features": self.features}
        explorer = Explorer(space, threshold, policy, **settings)
        explorer.journal.measured["float"] = self.float_pictures
        vectors = self.coordinates if explorer.policy.linear else self.vectors
        captures, most = explorer.scan.captures, _MOST_VISITS * len(space)
        while (pose := explorer.ask()) is not None:
            if pose not in self.views:
                asked, pose = pose, space[space.nearest(pose)]
                if not space.surface and abs(asked.elevation - pose.elevation) > 1:
                    raise InputError(
                        f"{explorer.policy.name} asks for elevation {asked.elevation:g}, and this "
                        f"sweep has views at {pose.elevation:g}. To let it tilt, sweep a sphere."
                    )
            explorer.record(view := self.views[pose], view.picture, vectors[pose])
            if len(captures) > most:
                raise InputError(
                    f"{explorer.policy.name} has made {most:,} captures of {len(space):,} poses "
                    "without stopping. Let its moves end, or give it a number of views."
                )
        return explorer

    def residuals(self, eigenspace: Eigenspace) -> Vector:
        """What a followed explorer's eigenspace leaves of every view on offer."""
        if len(eigenspace.mean_) != len(self.vectors[self.spaces[0][0]]):  # it holds coordinates
            return np.asarray(eigenspace.residual(self._offered))
        rows = [self.vectors[pose] for pose in self.spaces[0]]
        blocks = (rows[first : first + _BLOCK] for first in range(0, len(rows), _BLOCK))
        return np.hstack([eigenspace.residual(np.array(block)) for block in blocks])

    def replay(self, *task: Any, **settings: Any) -> Run:
        """The run that `explore` would make with `verify`.

        The eigenspace of a `linear` policy holds coordinates in place of pixels. Its dimension
        and residuals are the same.
        """
        return self.follow(*task, verify=self.spaces[0], **settings).result()

    @cached_property
    def _offered(self) -> Vector:
        return np.array([self.coordinates[pose] for pose in self.spaces[0]])
