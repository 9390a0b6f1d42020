"""Learn the visual words and the networks that check a name, and write recognition/fitted.npz.

python -m scripts.fit_recognition

It needs the embedding of scripts.fit_embedding. All learn from rendered objects alone,
before made-up backdrops. No photograph is used.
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
from active_vision.recognition.descriptor import fitted, visual_words
from active_vision.recognition.discriminant import Discriminant
from active_vision.recognition.verification import combined, verify
from active_vision.recognition.views import REACH, Framing, Views, separation
from scripts.recognition_objects import CONDITIONS, FITTED, LOOK_ALIKES, SIDE, rendered, scrap
from scripts.tables import print_table
from scripts.toys.families import MEMBERS

WORDS = 512
QUERIES = 24  # of each object
# The seeds of each gallery's products, and how it differs from COIL-100.
GALLERIES = [
    (range(60, 220), ""),
    (range(220, 260), "studio"),
    (range(260, 340), "busy studio"),
    (range(290, 390), "one colour"),
    *((range(first, first + 35), "grey") for first in (390, 425)),
    (range(60, 100), "grey studio"),
    (range(100, 230), "studio, few views"),
    (range(140, 180), "format 1"),
    (range(180, 230), "grey, format 1"),
    # Families of look-alikes that the embedding has not seen.
    (range(3040, 3200), "families"),
    (range(3200, 3264), "grey families"),
    (range(3264, 3296), "grey families, format 1"),
    (range(3104, 3200), "families of one colour"),
    (range(330, 460), "vivid"),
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


def vivid_photos(random):
    """Blotches of every colour, among which any gaudy object finds something like its parts."""
    noises = [random.integers(0, 256, (n, n, 3), np.uint8) for n in range(12, 256, 4)]
    ways = [cv2.INTER_NEAREST, cv2.INTER_CUBIC]
    return [cv2.resize(noise, (256, 256), interpolation=random.choice(ways)) for noise in noises]


def in_studio(picture, mask, seed, busy):
    """Smaller, before a lit backdrop with dark corners, or a busy one, and perhaps on a platter."""
    random = np.random.default_rng(seed // 8)  # neighbours share a studio
    corners = np.square(np.indices(mask.shape) / SIDE - 0.5).sum(axis=0)[..., None]
    colour = random.uniform(30, 230) + random.normal(0, 12, 3)
    studio = (colour * (1 - random.uniform(0, 0.6) * corners)).clip(0, 255).astype(np.uint8)
    if busy:
        studio = cv2.resize(clutter(int(random.uniform(32, SIDE)), random), mask.shape)
    if random.random() < 0.75:  # a mask often includes it, and it must not vouch for a stranger
        radius = 42 + 3 * (seed % 5)
        rows, columns = np.indices(mask.shape)
        out = np.hypot((columns - 64) / radius, (rows - 102) / (radius / 3))[..., None]
        tone = random.normal(random.uniform(80, 220), 5, 3)
        shade = tone * (1 - random.uniform(0, 0.5) * (1 - out))
        studio = np.where(out < 1, shade.clip(0, 255).astype(np.uint8), studio)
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
        tints = [(1.1, 1, 0.2), (1.2, 0.4, 0.3), (1.1, 0.9, 0.6), (1, 1, 0.97)]
        if "families" in kind:
            tint = tints[seed // MEMBERS % 4]
        else:
            tint = tints[seed % 4] * random.normal(1, 0.025, 3)
        colours = np.outer(tint, colours.mean(axis=0))
    if kind == "vivid":
        colours = colours @ random.permutation(2 * np.eye(3) - 1 / 3)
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
    """What the check finds: of the whole, and of the parts."""
    frame = views.framing.frame(picture)
    fit = verify(views, frame, None, repainted(frame, picture, views.backdrop))
    return np.float32(fit.whole), np.float32(fit.parts())


def pairs(seeds, kind):
    """Each query against its own object, and against the other that the discriminant prefers."""
    random = np.random.default_rng([seeds[0], len(kind)])
    framing = Framing(blurred="format 1" in kind)
    photos = vivid_photos(random) if kind == "vivid" else made_up_photos(random)
    tone = greyed if "grey" in kind else np.asarray
    discriminant, objects = Discriminant(visual_words), {}
    turns = {seed: list(varied(seed, kind, random)) for seed in seeds}
    for seed in seeds:
        count = random.choice([1, 2, 4, 4, 4, 4, 4, 6, 8, 8, 8, 8, 8, 8, 8, 8, 12, 12, 18, 36])
        count = random.choice([1, 1, 2, 3]) if "few views" in kind else count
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
            if "studio" in kind and random.random() < 0.6:  # the same table, under another object
                rival = next(n for n in others if seeds[n] // 8 == seed // 8)
            lead = scores[number] - scores[others[0]]
            for name in (seed, seeds[rival]):
                yield *evidence(objects[name], picture), name == seed, condition, seed, lead
        empty = np.full_like(picture, turns[seed][0][0][5, 5])
        if "studio" in kind:
            empty = in_studio(empty, mask & False, seed, "busy" in kind)[0]
        nothings = [
            scrap(photos, random),
            empty,
            *(retaken(empty, random) for _ in range(2 * ("studio" in kind))),
        ]
        for nothing, condition in zip(nothings, ["Clutter", *["Clean"] * 3], strict=False):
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
            [width], "tanh", alpha=0.03, max_iter=10 + width // 20, random_state=fold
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


def fit_check(whole, parts, same, conditions, seeds, leads, kinds):
    """Each pair's cross-validated odds, and the arrays that give them."""
    covered, even = np.isin(conditions, ["10% hidden", "30% hidden", "Clutter"]), np.ones(len(same))
    # A wrong name is worse than none, where nothing is covered and the views are 60 degrees apart.
    costs = np.where(~same & ~covered & (whole[:, -1] <= 30), 3.0, 1.0)
    # A signature tells less within a made-up family than among real look-alikes.
    family, lenient = seeds >= LOOK_ALIKES, np.where(~same & covered, 0.4, 1)
    odds, networks = zip(
        fit_network("whole", whole, same, ~covered * costs * np.where(family, 0.1, 1), seeds, 6),
        fit_network("parts", parts, same, lenient * costs * np.where(family, 0.5, 1), seeds, 64),
        fit_network("covered", parts, covered, even, seeds, 16),
        strict=True,
    )
    total = combined(*odds)[:, None]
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
    found = Parallel(-1)(delayed(gather)(*gallery) for gallery in GALLERIES)
    whole, parts, same, conditions, seeds, leads = map(np.concatenate, zip(*found, strict=True))
    kinds = np.repeat([kind for _, kind in GALLERIES], [len(each[0]) for each in found])
    odds, arrays = fit_check(whole, parts, same, conditions, seeds, leads, kinds)
    save(words=words, **arrays)
    right = (odds > 0) == same
    table = [
        [name, *(f"{right[(conditions == name) & (same == truth)].mean():.1%}" for truth in (1, 0))]
        for name in CONDITIONS
    ]
    print_table("The check, cross-validated", ["Pictures", "Accepted", "Strangers refused"], table)
