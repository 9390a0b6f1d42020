"""Fit the constants of `Morphing` on the tuning objects, and print them.

    ACTIVE_VISION_DATA=folder python -m scripts.fit_morphing

morph explores each object with today's constants. Quantile regression (Koenker and Bassett, 1978)
then finds the bound that holds in all but a few of the gaps that it left. It takes four minutes.
"""

import numpy as np
from sklearn.linear_model import QuantileRegressor

from active_vision import Eigenspace
from active_vision.exploration import Morph, Morphing
from active_vision.exploration.predictors import MorphRecord
from scripts import policy_objects as objects

HELD = 0.96  # the share of the gaps in which the bound holds


class Uncut(Morph):
    def finish(self, scan, eigenspace):
        return Eigenspace().partial_fit(self.views(scan)[1])


def runs(source, shares):
    """For each run, a row for each gap: the formula's terms, and the true worst residual in it."""
    cache = objects.take_pixels(source)
    cases = list(objects.ring_cases(cache, shares=shares))
    for threshold, start, _ in cases[::4] + cases[3::4]:  # each threshold, from one start
        explorer = cache.follow(threshold, Uncut(), start)
        record, residuals = MorphRecord.of(explorer.scan), cache.residuals(explorer.eigenspace)
        places = [record.turns[0].locate(pose.angle - start) for pose in cache.spaces[0]]
        gaps, along = np.transpose(places)
        terms = record.terms(explorer.scan, 0)
        worst = [residuals[(gaps == g) & (along > 0)].max(initial=0) for g in range(len(terms))]
        telling = np.greater(worst, threshold / 4)  # lower ones decide nothing
        if telling.any():
            yield np.column_stack([terms[telling], np.log(np.compress(telling, worst))])


def main():
    groups = (objects.TUNING, None), (objects.TUNING_PHOTOS, (0.6, 0.5, 0.4, 0.3))
    tables = [run for sources, shares in groups for s in sources for run in runs(s, shares)]
    rows = np.vstack(tables)
    fit = QuantileRegressor(quantile=HELD, alpha=0).fit(rows[:, 1:-1], rows[:, -1] - rows[:, 0])
    typical = np.median(
        [t[:, -1].max() - (t[:, 0] + fit.predict(t[:, 1:-1])).max() for t in tables]
    )
    constants = np.round([np.exp(fit.intercept_), *fit.coef_, np.exp(typical)], 2)
    print(Morphing(*constants.tolist()))


if __name__ == "__main__":
    main()
