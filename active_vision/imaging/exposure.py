"""Photometric alignment: undoing a fixed camera's changes of exposure and white balance."""

import numpy as np

from active_vision.imaging.pictures import Image

# The numbers in this file were set by hand, and tried on the drifting cameras of the tests.
_SAMPLES = 48  # pixels along each side that a brightness fit looks at
_WHITE = 0.98
_AGREEMENT = 0.02  # how far a still pixel may lie from the fit
# A plain background cannot tell gain from offset. This prefers gain, unless the ground is black.
_RIDGE = np.diag([1e-6, 1e-4])


def match_exposure(image: Image, reference: Image) -> Image:
    """Undo a change of exposure and white balance, judged from what stands still in both."""
    gain, offset = exposure_change(image, reference)
    matched: Image = np.clip((image - offset) / gain, 0, 1).astype(np.float32)
    # A pixel that is burnt out may be brighter than it says.
    return np.maximum(matched, reference, out=matched, where=image >= _WHITE)


def exposure_change(image: Image, reference: Image) -> Image:
    """The gain and the offset that turn the background of `reference` into that of `image`."""
    channels = zip(np.atleast_3d(image).T, np.atleast_3d(reference).T, strict=True)
    return np.array([_fit_brightness(one, other) for one, other in channels], np.float32).T


def relative_exposure(image: Image, reference: Image) -> float:
    """How many times brighter than `reference` the camera has made `image`."""
    return float((image.mean() + 1e-6) / (match_exposure(image, reference).mean() + 1e-6))


def match_gain(image: Image, reference: Image) -> Image:
    """Scale each channel to fit an aligned `reference` best. It needs no still background."""
    overlap, power = (image * reference).sum(axis=(0, 1)), (image**2).sum(axis=(0, 1))
    return np.asarray(image * (overlap + 1e-6) / (power + 1e-6))


def exposure_gains(images: Image) -> Image:
    """For a stack of views, the gain of each in each channel, shaped to divide the stack by.

    It is the median ratio to the usual picture, over the lit pixels that change least. If those
    disagree, nothing lit stands still, and the gain is the ratio of the means.
    """
    stride = max(1, 2 * max(images.shape[1:3]) // _SAMPLES)
    pixels = images[:, ::stride, ::stride].reshape(len(images), -1, *images.shape[3:])
    usual = np.median(pixels, axis=0)
    lit = ((usual > 5 * _AGREEMENT) & (usual < _WHITE)).reshape(len(usual), -1).all(axis=1)
    ratios = pixels[:, lit] / usual[lit] if lit.sum() >= 16 else np.ones_like(pixels)
    change = np.quantile(np.abs(ratios - 1), 0.75, axis=0).reshape(ratios.shape[1], -1).max(axis=1)
    ratios = ratios[:, change <= np.quantile(change, 0.25)]
    gains = np.median(ratios, axis=1, keepdims=True).clip(0.25, 4)
    if np.quantile(np.abs(ratios / gains - 1), 0.75) > _AGREEMENT:
        means = pixels.mean(axis=1, keepdims=True)
        gains = (means + _AGREEMENT) / (usual.mean(axis=0) + _AGREEMENT)
    return np.asarray(gains[:, None], np.float32)


def _fit_brightness(image: Image, reference: Image) -> tuple[float, float]:
    """Fit image = gain * reference + offset to the background; (1, 0) if there is none."""
    stride = max(1, max(image.shape) // _SAMPLES)
    x, y = reference[::stride, ::stride], image[::stride, ::stride]
    rim = np.ones(x.shape, bool)
    top, left = (max(1, side // 8) for side in x.shape)
    rim[top:-top, left:-left] = False
    usable = (x < _WHITE) | (y < _WHITE)
    x, y, rim = x[usable].astype(float), y[usable].astype(float), rim[usable]
    if x.size < 16:
        return 1.0, 0.0
    # The rim is most likely to be background, so the first guess is its median.
    seed = rim if rim.sum() >= 16 else np.ones_like(rim)
    gain = float(np.median((y[seed] + 0.02) / (x[seed] + 0.02)))
    offset, unclipped = 0.02 * (gain - 1), np.maximum(x, y) < _WHITE
    terms = np.array([x, np.ones_like(x), y - x])
    for tolerance in (2 * _AGREEMENT, _AGREEMENT, _AGREEMENT):
        still = (np.abs(y - gain * x - offset) < tolerance) & unclipped
        if (count := np.count_nonzero(still)) < 16:
            break
        moments = (terms[:2] * still) @ terms.T / count
        rise, offset = np.linalg.solve(moments[:, :2] + _RIDGE, moments[:, 2])
        gain = 1 + rise
    agreed = np.mean(np.abs(y - gain * x - offset)[seed] < 2 * _AGREEMENT)
    return (float(gain), float(offset)) if agreed > 0.5 and 0.25 < gain < 4 else (1.0, 0.0)
