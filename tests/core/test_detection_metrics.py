import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools import mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from landbench.core.metrics.detection import Ranking, iou, match

NONE = np.zeros((0, 4))
boxes = st.tuples(*[st.floats(0, 100)] * 2, *[st.floats(0.5, 60)] * 2).map(
    lambda box: (box[0], box[1], box[0] + box[2], box[1] + box[3])
)


def coco_box(box):
    return [box[0], box[1], box[2] - box[0], box[3] - box[1]]


@given(boxes, boxes)
def test_iou_is_pycocotools(first, second):
    expected = mask.iou([coco_box(first)], [coco_box(second)], [0])[0, 0]
    assert iou(first, second) == pytest.approx(expected, abs=1e-9)


def random_boxes(chance, count, largest):
    low = chance.uniform(0, 100, (count, 2))
    return np.hstack([low, low + chance.uniform(8, largest, (count, 2))])


@pytest.mark.parametrize("seed", range(5))
def test_average_precision_is_pycocotools_in_crowds_with_ignored_regions_and_ties(seed):
    chance = np.random.default_rng(seed)
    matches, annotations, results = [], [], []
    for image in range(25):
        objects = random_boxes(chance, chance.integers(0, 9), 40)
        ignored = random_boxes(chance, chance.integers(0, 3), 70)
        near = np.repeat(objects, chance.integers(0, 3, len(objects)), 0)
        found = np.vstack([near + chance.normal(0, 1.3, near.shape), random_boxes(chance, 4, 40)])
        scores = chance.random(len(found)).round(2)
        matches.append(match(found, scores, objects, ignored))
        common = {"image_id": image, "category_id": 1}
        for crowd, group in enumerate((objects, ignored)):
            annotations += [
                common | {"bbox": coco_box(b), "iscrowd": crowd, "area": 1} for b in group
            ]
        results += [
            common | {"bbox": coco_box(b), "score": s} for b, s in zip(found, scores, strict=True)
        ]
    truth = COCO()
    truth.dataset = {
        "info": {},
        "images": [{"id": image} for image in range(25)],
        "categories": [{"id": 1}],
        "annotations": [each | {"id": number} for number, each in enumerate(annotations, 1)],
    }
    truth.createIndex()
    judge = COCOeval(truth, truth.loadRes(results), "bbox")
    judge.evaluate()
    judge.accumulate()
    judge.summarize()

    ranking = Ranking.of(matches)
    assert 0.1 < ranking.ap50 < 0.9
    assert (ranking.ap50_95, ranking.ap50) == pytest.approx(tuple(judge.stats[:2]), abs=1e-9)


def test_precision_recall_and_f1_by_hand():
    objects = np.array([[0, 0, 10, 10], [20, 0, 30, 10], [40, 0, 50, 10], [60, 0, 70, 10.0]])
    found = objects[[0, 0, 1]]
    ranking = Ranking.of([match(found, np.array([0.9, 0.6, 0.3]), objects, NONE)])
    precision, recall, f1 = ranking.at_scores(np.array([0.3, 0.5, 0.9, 0.95]))
    np.testing.assert_allclose(precision, [2 / 3, 1 / 2, 1, np.nan])
    np.testing.assert_allclose(recall, [1 / 2, 1 / 4, 1 / 4, 0])
    np.testing.assert_allclose(f1, [4 / 7, 1 / 3, 2 / 5, 0])


def test_saying_nothing_scores_nothing():
    ranking = Ranking.of([match(NONE, np.zeros(0), np.array([[0, 0, 10, 10.0]]), NONE)])
    assert ranking.ap50 == ranking.ap50_95 == 0
