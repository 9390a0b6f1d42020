"""Learn the visual words and the networks that check a name, and write recognition/fitted.npz.

python -m scripts.fit_recognition

All learn from rendered products alone, before made-up backdrops. No photograph is used.
"""

import warnings

import cv2
import numpy as np
from joblib import Parallel, delayed
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

from active_vision.imaging.augmentation import augmented, clutter
from active_vision.imaging.features import greyed, patches
from active_vision.imaging.turn_masks import find_masks, repainted
from active_vision.recognition.descriptor import FITTED, fitted, visual_words
from active_vision.recognition.discriminant import Discriminant
from active_vision.recognition.verification import combined, verify
from active_vision.recognition.views import REACH, Framing, Views, separation
from scripts.recognition_objects import CONDITIONS, SIDE, rendered, scrap
from scripts.tables import print_table

WORDS = 512
QUERIES = 24  # of each object
# The seeds of each gallery's products, and how it differs from COIL-100.
GALLERIES = [
    (range(60, 240), ""),
    (range(260, 420), ""),
    (range(420, 480), "studio"),
    (range(180, 260), "busy studio"),
    (range(500, 660), "one colour"),
    *((range(first, first + 40), "grey") for first in range(420, 580, 40)),
    (range(600, 660), "format 1"),
    (range(100, 180), "one colour, format 1"),
    (range(60, 100), "grey, format 1"),
    (range(300, 380), "grey studio"),
    (range(380, 480), "studio, few views"),
]
FOLDS = 4


def learn_words():
    random, framing, rows = np.random.default_rng(0), Framing(), []
    for seed in range(60, 260):
        for picture, mask in list(zip(*rendered(seed), strict=True))[seed % 9 :: 13]:
            copy = augmented(
                framing.frame(picture), framing.mask(mask), random.choice([0, 0, 1, 2]), random
            )
            rows.append(random.permutation(patches(copy if seed % 4 else greyed(copy)))[:100])
    return KMeans(WORDS, max_iter=20, random_state=0).fit(np.vstack(rows)).cluster_centers_


def made_up_photos(random):
    """Dead leaves, sharp and out of focus, faint and vivid, among products."""
    photos = []
    for seed in range(60, 120):
        scene = cv2.GaussianBlur(clutter(256, random), (0, 0), 0.3 * 2 ** random.uniform(0, 5))
        share = random.uniform(0.2, 1)
        scene = (share * scene + (1 - share) * random.choice(scene[0])).astype(np.uint8)
        picture, mask = (layer[0] for layer in rendered(seed))
        np.copyto(scene[:SIDE, :SIDE], picture, where=mask[..., None] & (seed % 3 == 0))
        photos.append(scene)
    return photos


def in_studio(picture, mask, seed, busy):
    """Smaller, before a lit backdrop with dark corners, or a busy one, and perhaps on a platter."""
    random = np.random.default_rng(seed // 8)  # neighbours share a studio
    corners = np.square(np.indices(mask.shape) / SIDE - 0.5).sum(axis=0)[..., None]
    colour = random.uniform(30, 230) + random.normal(0, 12, 3)
    studio = (colour * (1 - random.uniform(0, 0.6) * corners)).clip(0, 255).astype(np.uint8)
    if busy:
        studio = cv2.resize(clutter(int(random.uniform(32, SIDE)), random), mask.shape)
    if random.random() < 0.5:
        cv2.ellipse(studio, (64, 105), (45, 14), 0, 0, 360, [random.uniform(60, 200)] * 3, -1)
    move = cv2.getRotationMatrix2D((64, 64), 0, random.uniform(0.6, 0.9))
    small, cover = (cv2.warpAffine(x, move, mask.shape) for x in (picture, mask.astype("f4")))
    return cv2.blendLinear(small, studio, cover, 1 - cover), cover > 0.5


def retaken(picture, random):
    """What changes between two sittings: the stance, focus, tone curve, white balance and noise."""
    move = cv2.getRotationMatrix2D((64, 64), random.normal(0, 1), random.normal(1, 0.025))
    image = cv2.warpAffine(picture, move, (SIDE, SIDE), borderMode=cv2.BORDER_REPLICATE)
    image = cv2.GaussianBlur(image, (0, 0), 0.1 + abs(random.normal(0, 0.8))) / np.float32(255)
    image = image ** random.normal(1, 0.09) * random.normal(1, 0.015, 3) + random.normal(0, 0.025)
    image = image * random.uniform(0.5, 1.2)
    image += random.normal(0, random.uniform(0, 0.02), (SIDE, SIDE, 1))
    return (255 * image.clip(0, 1)).astype(np.uint8)


def varied(seed, kind, random):
    """A product's turn, with more of the variety of real ones in light, build and noise."""
    pictures, masks = rendered(seed)
    backdrop = 0 * pictures if "grey" in kind and random.random() < 0.6 else pictures
    # Half are exposed so that the brightest parts are white, or nearly.
    gain = min(random.uniform(220, 275) / np.quantile(pictures[0][masks[0]], 0.97), 2)
    colours = np.eye(3) * (gain if "grey" in kind or random.random() < 0.5 else 1)
    if "one colour" in kind:  # so that a colour in common proves little
        tint = [(1.1, 1, 0.2), (1.2, 0.4, 0.3), (1.1, 0.9, 0.6), (1, 1, 0.97)][seed % 4]
        colours = np.outer(tint * random.normal(1, 0.025, 3), colours.mean(axis=0))
    zoom = random.permutation(random.uniform((0.35, 0.8), (0.8, 1)))  # thin or flat
    zoom = zoom if random.random() < 0.25 else np.ones(2)
    move, noise = np.c_[np.diag(zoom), (1 - zoom) * (SIDE - 1) / 2], random.uniform(-1, 2.5)
    for picture, mask, behind in zip(pictures, masks, backdrop, strict=True):
        lit = cv2.copyTo(cv2.transform(picture, colours), mask.view(np.uint8), behind.copy())
        picture = cv2.warpAffine(lit, move, mask.shape, borderValue=lit[0, 0].tolist())
        mask = cv2.warpAffine(mask.view(np.uint8), move, mask.shape) > 0
        if "studio" in kind:
            picture, mask = in_studio(picture, mask, seed, "busy" in kind)
        grain = max(noise, 0) * random.standard_normal((SIDE, SIDE, 1), np.float32)
        yield (picture + grain + 0.5).clip(0, 255).astype(np.uint8), mask


def evidence(views, picture):
    """What the check finds: of the whole, and of that and the parts."""
    frame = views.framing.frame(picture)
    restored = repainted(frame, picture, views.backdrop)
    fit = verify(views, frame if restored is None else restored)
    return np.float32(fit.whole), np.float32(np.append(fit.whole, fit.parts()))


def pairs(seeds, kind):
    """Each query against its own object, and against the other that the discriminant prefers."""
    random = np.random.default_rng([seeds[0], len(kind)])
    framing = Framing(blurred="format 1" in kind)
    photos, tone = made_up_photos(random), greyed if "grey" in kind else np.asarray
    discriminant, objects = Discriminant(visual_words), {}
    turns = {seed: list(varied(seed, kind, random)) for seed in seeds}
    for seed in seeds:
        count = random.choice([1, 2, 4, 4, 4, 4, 4, 6, 8, 8, 8, 8, 8, 8, 8, 8, 12, 12, 18, 36])
        count = 1 + seed % 3 if "few views" in kind else count
        chosen = (np.arange(count) * 36 // count + random.choice([0, 0, 0, 2])) % 36
        pictures = [tone(turns[seed][n][0]) for n in chosen]
        masks = (
            find_masks([framing.kept(framing.frame(p)) for p in pictures])
            if framing.blurred
            else None
        )
        objects[seed] = Views.of(pictures, 10.0 * chosen, masks, framing, [])
        discriminant.learn(seed, objects[seed])
    for number, seed in enumerate(seeds):
        gaps = separation(np.arange(0, 360, 10)[:, None], objects[seed].angles).min(axis=1)
        for view in random.choice(np.flatnonzero(gaps <= REACH), QUERIES):
            picture, mask = turns[seed][view]
            condition = random.choice(list(CONDITIONS), p=np.divide([4, 2, 1, 2, 1, 2], 12))
            if random.random() < 0.2 or not gaps[view]:
                picture = retaken(picture, random)
            picture = tone(CONDITIONS[condition](picture, mask, photos, random))
            words = visual_words(framing.kept(framing.frame(picture)))
            scores = discriminant.lda.decision_function(words)
            others = [n for n in np.argsort(-scores) if n != number]
            # In a small gallery a stranger meets an object that is nothing like it.
            rival = others[0] if random.random() < 0.8 else random.choice(others)
            lead = scores[number] - scores[others[0]]
            for name in (seed, seeds[rival]):
                yield *evidence(objects[name], picture), name == seed, condition, seed, lead
        empty = np.full_like(picture, turns[seed][0][0][5, 5])
        if "studio" in kind:
            empty = in_studio(empty, mask & False, seed, "busy" in kind)[0]
        for nothing, condition in ((scrap(photos, random), "Clutter"), (empty, "Clean")):
            yield *evidence(objects[seed], tone(nothing)), False, condition, seed, np.nan


def gather(seeds, kind):
    return [np.array(column) for column in zip(*pairs(seeds, kind), strict=True)]


def fit_network(question, evidence, truth, weights, seeds, width):
    """A network for each fold of the objects, and then their mean as one wider network.

    Returns each network's odds for the objects that it did not learn from, and the arrays.
    """
    scaler, inner, outer, held_out = StandardScaler().fit(evidence), [], [], np.zeros(len(truth))
    rows = scaler.transform(evidence).astype(np.float32)
    for fold, (learnt, left) in enumerate(GroupKFold(FOLDS).split(rows, groups=seeds)):
        learnt = learnt[weights[learnt] > 0]
        member = MLPClassifier(
            [width], "tanh", alpha=0.03, max_iter=4 + width // 7, random_state=fold
        )
        member.set_params(warm_start=True, batch_size=256)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            for rate in (0.008, 0.003, 0.0006):
                member.set_params(learning_rate_init=rate)
                member.fit(rows[learnt], truth[learnt], weights[learnt] / weights[learnt].mean())
        (first, second), (bias, last) = member.coefs_, member.intercepts_
        held_out[left] = np.tanh(rows[left] @ first + bias) @ second[:, 0] + last
        first = first / scaler.scale_[:, None]
        inner.append(np.vstack([bias - scaler.mean_ @ first, first]))
        outer.append(np.append(last, second) / FOLDS)
    layers = np.hstack(inner), np.append(np.sum(outer, axis=0)[0], np.array(outer)[:, 1:])
    return held_out, {f"{question}_inner": layers[0], f"{question}_outer": layers[1]}


def fit_check(whole, both, same, conditions, seeds, leads, kinds):
    """Each pair's cross-validated odds, and the arrays that give them."""
    covered, even = np.isin(conditions, ["10% hidden", "30% hidden", "Clutter"]), np.ones(len(same))
    # A wrong name is worse than none, where nothing is covered and the views are 60 degrees apart.
    costs = np.where(~same & ~covered & (whole[:, -1] <= 30), 3.0, 1.0)
    odds, networks = zip(
        fit_network("whole", whole, same, ~covered * costs, seeds, 6),
        fit_network("parts", both, same, costs, seeds, 64),
        fit_network("covered", both, covered, even, seeds, 16),
        strict=True,
    )
    total = combined(*odds, both)[:, None]
    # The other galleries are made to be hard, and would leave ordinary answers too unsure.
    platt = LogisticRegression(fit_intercept=False).fit(
        total, same, costs * np.isin(kinds, ["", "studio"])
    )
    leads = leads[np.isfinite(leads)]
    # The factor by which the discriminant's scores are too sure to be log odds.
    excess = min(range(1, 100), key=lambda by: np.logaddexp(0, -leads / by).sum())
    arrays = {"calibration": platt.coef_.item(), "excess": excess}
    return platt.decision_function(total), arrays | networks[0] | networks[1] | networks[2]


def save(**arrays):
    np.savez(FITTED, **{key: np.float32(array) for key, array in arrays.items()})
    fitted.cache_clear()


if __name__ == "__main__":
    words = learn_words()
    save(words=words)
    parts = Parallel(-1)(delayed(gather)(*gallery) for gallery in GALLERIES)
    whole, both, same, conditions, seeds, leads = map(np.concatenate, zip(*parts, strict=True))
    kinds = np.repeat([kind for _, kind in GALLERIES], [len(part[0]) for part in parts])
    odds, arrays = fit_check(whole, both, same, conditions, seeds, leads, kinds)
    save(words=words, **arrays)
    right = (odds > 0) == same
    table = [
        [name, *(f"{right[(conditions == name) & (same == truth)].mean():.1%}" for truth in (1, 0))]
        for name in CONDITIONS
    ]
    print_table("The check, cross-validated", ["Pictures", "Accepted", "Strangers refused"], table)
