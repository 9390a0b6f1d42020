"""Learn the visual words and the network that checks a name, and write recognition/fitted.npz.

python -m scripts.fit_recognition

Both learn from rendered products alone, before made-up backdrops. No photograph is used.
"""

import warnings

import cv2
import numpy as np
from joblib import Parallel, delayed
from scipy.special import logit
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

from active_vision.imaging.augmentation import augmented, clutter
from active_vision.imaging.features import greyed, patches
from active_vision.imaging.turn_masks import find_masks
from active_vision.recognition.descriptor import FITTED, fitted, visual_words
from active_vision.recognition.discriminant import Discriminant
from active_vision.recognition.verification import verify
from active_vision.recognition.views import REACH, Framing, Views, separation
from scripts.recognition_objects import CONDITIONS, SIDE, rendered, scrap
from scripts.tables import print_table

WORDS = 640
QUERIES = 30  # of each object
# The seeds of each gallery's products, and how it differs from COIL-100.
GALLERIES = [
    (range(60, 240), ""),
    (range(240, 420), ""),
    (range(60, 180), "studio"),
    *((range(first, first + 30), "grey") for first in range(180, 330, 30)),
    (range(330, 420), "format 1"),
    (range(0, 30), "grey, format 1"),
    (range(0, 60), "one colour"),
]
FOLDS = 6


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


def in_studio(picture, mask, seed):
    """Smaller, before a lit backdrop with dark corners, and perhaps on a platter."""
    random = np.random.default_rng(seed // 8)  # neighbours share a studio
    corners = np.square(np.indices(mask.shape) / SIDE - 0.5).sum(axis=0)[..., None]
    colour = random.uniform(30, 230) + random.normal(0, 12, 3)
    studio = (colour * (1 - random.uniform(0, 0.6) * corners)).clip(0, 255).astype(np.uint8)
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


def pairs(seeds, kind):
    """Each query against its own object, and against the other that the discriminant prefers."""
    random, framing = (
        np.random.default_rng([seeds[0], len(kind)]),
        Framing(blurred="format 1" in kind),
    )
    photos, tone = made_up_photos(random), greyed if "grey" in kind else np.asarray
    discriminant, objects, turns = Discriminant(visual_words), {}, {}
    for seed in seeds:
        pictures, masks = rendered(seed)
        if seed % 5 < 2:  # exposed so that the brightest parts are white, or nearly
            gain = min(random.uniform(230, 275) / np.quantile(pictures[0][masks[0]], 0.97), 2)
            lit = (gain * pictures).clip(0, 255).astype(np.uint8)
            pictures = np.where(masks[..., None], lit, pictures)
        turns[seed] = list(zip(pictures, masks, strict=True))
        if kind == "studio":
            turns[seed] = [in_studio(*view, seed) for view in turns[seed]]
        if kind == "one colour":  # so that a colour in common proves little
            tint = np.array([(1.3, 1.1, 0.2), (1.4, 0.4, 0.3), (1.2, 0.95, 0.6)][seed % 3])
            turns[seed] = [(cv2.transform(greyed(p), np.diag(tint)), m) for p, m in turns[seed]]
        count = random.choice([1, 2, 4, 4, 4, 4, 6, 8, 8, 8, 8, 8, 8, 8, 8, 12, 12, 18, 18, 36])
        chosen = (np.arange(count) * 36 // count + random.choice([0, 0, 0, 2])) % 36
        pictures = [tone(turns[seed][n][0]) for n in chosen]
        frames = [framing.frame(picture) for picture in pictures]
        masks = [framing.mask(m) for m in find_masks(frames if framing.blurred else pictures)]
        objects[seed] = Views(10.0 * chosen, np.array(frames), np.array(masks), framing)
        discriminant.learn(seed, objects[seed])
    for seed in seeds:
        others = [n for n, other in enumerate(seeds) if other != seed]
        gaps = separation(np.arange(0, 360, 10)[:, None], objects[seed].angles).min(axis=1)
        for view in random.choice(np.flatnonzero(gaps <= REACH), QUERIES):
            picture, mask = turns[seed][view]
            condition = random.choice(len(CONDITIONS), p=np.divide([3, 2, 1, 2, 1, 2], 11))
            picture = (
                retaken(picture, random) if random.random() < 0.25 or not gaps[view] else picture
            )
            picture = list(CONDITIONS.values())[condition](picture, mask, photos, random)
            frame = framing.frame(tone(picture))
            # In a small gallery a stranger meets an object that is nothing like it.
            rivals = others if random.random() < 0.85 else random.choice(others, 2)
            for name in (seed, next(iter(discriminant.shortlist(frame, rivals)))):
                yield verify(objects[name], frame).evidence, name == seed, condition, seed
        for nothing in (scrap(photos, random), np.full_like(picture, turns[seed][0][0][5, 5])):
            yield verify(objects[seed], framing.frame(tone(nothing))).evidence, False, 5, seed


def gather(seeds, kind):
    return [np.array(column) for column in zip(*pairs(seeds, kind), strict=True)]


def fit_network(evidence, same, seeds):
    """A network for each fold of the objects, and then their mean as one wider network.

    Its scale is fitted to each network's odds for the objects that it did not learn from.
    """
    scaler, members, held_out = StandardScaler().fit(evidence), [], np.zeros(len(same))
    rows = scaler.transform(evidence).astype(np.float32)
    for fold, (learnt, left) in enumerate(GroupKFold(FOLDS).split(rows, groups=seeds)):
        member = MLPClassifier(
            [24], "tanh", alpha=0.05, learning_rate_init=0.002, random_state=fold
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            members.append(member.set_params(max_iter=30).fit(rows[learnt], same[learnt]))
        held_out[left] = logit(member.predict_proba(rows[left].astype(float))[:, 1]).clip(-20, 20)
    platt = LogisticRegression().fit(held_out[:, None], same)
    slope, bias = platt.coef_.item(), platt.intercept_.item()
    inner = np.hstack([m.coefs_[0] for m in members]) / scaler.scale_[:, None]
    return slope * held_out + bias, {
        "inner": inner,
        "inner_bias": np.hstack([m.intercepts_[0] for m in members]) - scaler.mean_ @ inner,
        "outer": slope * np.vstack([m.coefs_[1] for m in members])[:, 0] / FOLDS,
        "outer_bias": slope * np.mean([m.intercepts_[1] for m in members]) + bias,
    }


def save(**arrays):
    np.savez(FITTED, **{key: np.float32(array) for key, array in arrays.items()})
    fitted.cache_clear()


if __name__ == "__main__":
    words = learn_words()
    save(words=words)
    parts = Parallel(-1)(delayed(gather)(*gallery) for gallery in GALLERIES)
    evidence, same, conditions, seeds = map(np.concatenate, zip(*parts, strict=True))
    odds, network = fit_network(evidence, same, seeds)
    save(words=words, **network)
    right = (odds > 0) == same
    table = [
        [name, *(f"{right[(conditions == n) & (same == truth)].mean():.1%}" for truth in (1, 0))]
        for n, name in enumerate(CONDITIONS)
    ]
    print_table("The check, cross-validated", ["Pictures", "Accepted", "Strangers refused"], table)
