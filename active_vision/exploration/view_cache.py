"""Every view of a source, taken once, on which any number of runs replay in milliseconds."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from active_vision.errors import InputError
from active_vision.exploration.explorer import Explorer
from active_vision.exploration.policies import Policy
from active_vision.exploration.run import Run
from active_vision.exploration.threshold import derive_threshold, probe_rows
from active_vision.geometry import Pose, ViewSpace
from active_vision.geometry.pose import Vector
from active_vision.subspace import Eigenspace
from active_vision.turntables import Turntable, View

# All the views are held at once, and so is a square matrix of their products.
MAX_VIEWS = 7_200
MAX_PIXELS = 250_000_000


@dataclass
class ViewCache:
    """The working images of a source. It can be pickled, and needs no open table."""

    source: dict[str, Any]
    noise: float
    spaces: dict[float, ViewSpace]  # for each start angle, and for 0, where residuals are measured
    views: dict[Pose, View]  # whose pictures are the working images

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
        views = {}
        for pose in poses[len(poses) * index // count : len(poses) * (index + 1) // count]:
            image = table.working_image(view := table.look_from(pose))
            views[pose] = view.replace(picture=image, mask=None, camera=None)
            if len(poses) > min(MAX_VIEWS, MAX_PIXELS / image.size):
                raise InputError(
                    f"{table.name} offers {len(poses):,} views of {image.size:,} pixels, "
                    f"and the limits are {MAX_VIEWS:,} views and {MAX_PIXELS:,} pixels in all. "
                    "Give a smaller size, a coarser step or fewer pictures."
                )
        table.confirm()
        return cls(table.describe() | {"repeatable": True}, table.noise, spaces, views)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return replace(
            parts[0], views={pose: v for part in parts for pose, v in part.views.items()}
        )

    @cached_property
    def coordinates(self) -> dict[Pose, Vector]:
        """n views span n dimensions at most, so n numbers a view keep every mean product."""
        pixels = np.array([view.picture.ravel() for view in self.views.values()], np.float64)
        gram = pixels @ pixels.T / pixels.shape[1]
        values, vectors = np.linalg.eigh(gram)
        kept = values > values[-1] * 1e-13
        # Through the Gram matrix again, so that equal views get equal coordinates.
        coordinates = gram @ (vectors[:, kept] * np.sqrt(kept.sum() / values[kept]))
        return dict(zip(self.views, coordinates if kept.any() else gram, strict=True))

    def derived_threshold(self) -> float:
        return derive_threshold(self._offered[probe_rows(self.spaces[0])], self.noise, False)

    def follow(
        self, threshold: float, policy: str | Policy = "refine", start: float = 0.0, **settings: Any
    ) -> Explorer:
        """An explorer that has made all its moves. The arguments are `Explorer`'s."""
        space = self.spaces[start]
        explorer = Explorer(
            space, threshold, policy, noise=self.noise, source=self.source, **settings
        )
        while (pose := explorer.ask()) is not None:
            pose = pose if pose in self.views else space[space.nearest(pose)]
            explorer.record(view := self.views[pose], view.picture, self.coordinates[pose])
        return explorer

    def residuals(self, eigenspace: Eigenspace) -> Vector:
        """What a followed explorer's eigenspace leaves of every view on offer."""
        return np.asarray(eigenspace.residual(self._offered))

    def replay(self, *task: Any, **settings: Any) -> Run:
        """The run that `explore` would make with `verify`, but for its eigenspace.

        That holds coordinates in place of pixels. Its dimension and residuals are the same.
        """
        return self.follow(*task, verify=self.spaces[0], **settings).result()

    @cached_property
    def _offered(self) -> Vector:
        return np.array([self.coordinates[pose] for pose in self.spaces[0]])
