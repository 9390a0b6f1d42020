"""Fit the constants of `Morphing` on the tuning objects, and print them.

    ACTIVE_VISION_DATA=folder python -m scripts.fit_morphing

morph explores each object with today's constants. Quantile regression (Koenker and Bassett, 1978)
then finds the bound that holds in all but a few of the gaps that it left. It takes a few minutes.
"""

import numpy as np
from sklearn.linear_model import QuantileRegressor

from active_vision.exploration import Morphing
from active_vision.exploration.predictors import MorphRecord
from scripts import policy_objects as objects

HELD = 0.9  # the share of the gaps in which the bound holds


def runs(source, shares):
    """For each run, a row for each gap: the formula's terms, and the true worst residual in it."""
    cache = objects.take_pixels(source)
    cases = list(objects.ring_cases(cache, shares=shares))
    for threshold, start, _ in cases[::4] + cases[3::4]:  # each threshold, from one start
        explorer = cache.follow(threshold, "morph", start)
        record, residuals = MorphRecord.of(explorer.scan), cache.residuals(explorer.eigenspace)
        places = [record.turns[0].locate(pose.angle - start) for pose in cache.spaces[0]]
        (gaps, along), terms = np.transpose(places), record.terms(explorer.scan, 0)
        worst = np.array(
            [residuals[(gaps == g) & (along > 0)].max(initial=0) for g in range(len(terms))]
        )
        # Only a gap near the threshold decides anything.
        close = (worst > 0) & (abs(Morphing().bound(terms) / threshold - 0.825) < 0.225)
        if close.any():
            terms, truth = terms[close], np.log(worst[close])
            yield np.column_stack([terms, truth])


def main():
    renders = [(source, None) for source in [*objects.TUNING, *range(5, 17)]]
    renders += [(source, (0.12,)) for source in objects.TUNING[::2]]  # where gaps are narrow
    photos = [(source, (0.6, 0.5, 0.4, 0.3)) for source in objects.TUNING_PHOTOS]
    groups = [[run for case in cases for run in runs(*case)] for cases in (renders, photos)]
    tables = [run for group in groups for run in group]
    # Photographs leave fewer gaps, and count as much as renders.
    weights = np.hstack([np.full(n := sum(map(len, group)), 1 / n) for group in groups])
    rows = np.vstack(tables)  # the term that has no constant, then those that do, then the truth
    fit = QuantileRegressor(quantile=HELD, alpha=0)
    fit.fit(rows[:, 1:-1], rows[:, -1] - rows[:, 0], weights / weights.mean())
    ratios = [t[:, -1].max() - (t[:, 0] + fit.predict(t[:, 1:-1])).max() for t in tables]
    constants = np.round([np.exp(fit.intercept_), *fit.coef_, np.exp(np.median(ratios))], 2)
    print(Morphing(*constants.tolist()))


if __name__ == "__main__":
    main()
