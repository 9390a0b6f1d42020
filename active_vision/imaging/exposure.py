"""Photometric alignment: undoing a fixed camera's changes of exposure and white balance."""

import numpy as np

from active_vision.imaging.pictures import Image

_SAMPLES = 48  # pixels along each side that a brightness fit looks at
_WHITE = 0.98
_AGREEMENT = 0.02  # how far a still pixel may lie from the fit


def match_exposure(image: Image, reference: Image) -> Image:
    """Undo a change of exposure and white balance, judged from what stands still in both."""
    if image.ndim == 3:
        return np.dstack(
            [match_exposure(image[..., c], reference[..., c]) for c in range(image.shape[2])]
        )
    gain, offset = _fit_brightness(image, reference)
    matched = np.clip((image - offset) / gain, 0, 1).astype(np.float32)
    # A pixel that is burnt out may be brighter than it says.
    return np.maximum(matched, reference, out=matched, where=image >= _WHITE)


def relative_exposure(image: Image, reference: Image) -> float:
    """How many times brighter than `reference` the camera has made `image`."""
    return float((image.mean() + 1e-6) / (match_exposure(image, reference).mean() + 1e-6))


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
    gain, offset = float(np.median((y[seed] + 0.02) / (x[seed] + 0.02))), 0.0
    offset = 0.02 * (gain - 1)
    for tolerance in (2 * _AGREEMENT, _AGREEMENT, _AGREEMENT):
        still = (np.abs(y - gain * x - offset) < tolerance) & (np.maximum(x, y) < _WHITE)
        if still.sum() < 16:
            break
        # A plain background cannot tell gain from offset. The ridge then prefers gain, unless
        # the background is black.
        a, change = x[still], (y - x)[still]
        normal = [[np.mean(a * a) + 1e-6, a.mean()], [a.mean(), 1 + 1e-4]]
        rise, offset = np.linalg.solve(normal, [np.mean(a * change), change.mean()])
        gain = 1 + rise
    agreed = np.mean(np.abs(y - gain * x - offset)[seed] < 2 * _AGREEMENT)
    return (float(gain), float(offset)) if agreed > 0.5 and 0.25 < gain < 4 else (1.0, 0.0)
