"""Scores of a safe-ground map, all from one confusion matrix, and errors of depth and normals."""

import numpy as np
from numpy.typing import NDArray

from ..arrays import Image, Mask

# 2 x 2 pixel counts, [truth, called], where 0 is unsafe and 1 is safe. Matrices add up.
Confusion = NDArray[np.int64]


def confusion(truly_safe: Mask, called_safe: Mask) -> Confusion:
    if truly_safe.shape != called_safe.shape:
        raise ValueError(f"masks of shapes {truly_safe.shape} and {called_safe.shape}")
    both = np.count_nonzero(np.logical_and(truly_safe, called_safe))
    missed = np.count_nonzero(truly_safe) - both
    false = np.count_nonzero(called_safe) - both
    return np.array([[truly_safe.size - both - missed - false, false], [missed, both]], np.int64)


def mean_iou(counts: Confusion) -> float | None:
    """From 0 to 1, over the classes that are present or called. None without pixels."""
    return segmentation_scores(counts).get("mIoU")


def false_safe_share(counts: Confusion) -> float | None:
    """The share of the pixels called safe that are not. None if none was called safe."""
    called = counts[:, 1].sum()
    return float(counts[0, 1] / called) if called else None


def segmentation_scores(counts: Confusion) -> dict[str, float]:
    """VisLanding's seven metrics, from 0 to 1. A class that is never called has precision 0."""
    truths, calls = counts.sum(1), counts.sum(0)
    met = truths + calls > 0
    if not met.any():
        return {}
    hits, truths, calls = np.diag(counts)[met], truths[met], calls[met]
    recall = float(np.mean(hits[truths > 0] / truths[truths > 0]))
    dice = float(np.mean(2 * hits / (truths + calls)))
    return {
        "aAcc": float(hits.sum() / truths.sum()),
        "mIoU": float(np.mean(hits / (truths + calls - hits))),
        "mAcc": recall,
        "mDice": dice,
        "mFscore": dice,
        "mPrecision": float(np.mean(hits / np.maximum(calls, 1))),
        "mRecall": recall,
    }


def relative_depth_error(true_m: Image, estimated_m: Image) -> float:
    """AbsRel: the mean of |estimate - truth| / truth."""
    return float(np.mean(np.abs(estimated_m - true_m) / true_m))


def normal_error_deg(true_normals: Image, estimated_normals: Image) -> float:
    """The mean angle between two sets of normals (... x 3) of any length."""
    across = np.linalg.norm(np.cross(true_normals, estimated_normals), axis=-1)
    along = np.sum(true_normals * estimated_normals, axis=-1)
    return float(np.degrees(np.arctan2(across, along)).mean())
