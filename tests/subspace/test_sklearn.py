import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from active_vision.subspace.sklearn import EigenspaceTransformer, IncrementalLDAClassifier
from tests.subspace.streams import clusters


@pytest.mark.parametrize(
    "estimator",
    [
        EigenspaceTransformer(),
        EigenspaceTransformer(max_rank=2, center=True),
        IncrementalLDAClassifier(),
        IncrementalLDAClassifier("ILDAonL", eager=True),
    ],
    ids=repr,
)
def test_passes_scikit_learns_checks(estimator):
    results = check_estimator(estimator, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_a_pipeline_can_be_tuned():
    x, y = clusters(4, 30, 50).reshape(120, 50), np.repeat(list("dbca"), 30)
    pipeline = make_pipeline(EigenspaceTransformer(center=True), IncrementalLDAClassifier())
    search = GridSearchCV(pipeline, {"eigenspacetransformer__max_rank": [2, 10]}, cv=3).fit(x, y)
    assert search.best_params_ == {"eigenspacetransformer__max_rank": 10}
    assert_array_equal(search.predict(x), y)
    assert_array_equal(search.classes_[search.decision_function(x).argmax(axis=1)], y)
    assert len(search.best_estimator_.get_feature_names_out()) == 3


def test_centred_it_is_pca():
    x = clusters(4, 30, 50).reshape(120, 50)
    ours, theirs = EigenspaceTransformer(max_rank=5, center=True).fit(x), PCA(5).fit(x)
    assert_allclose(ours.singular_values_, theirs.singular_values_)
    assert_allclose(*(model.inverse_transform(model.transform(x)) for model in (ours, theirs)))


def test_the_engine_alone_loads_no_heavy_library():
    code = "import sys, active_vision.subspace; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"sklearn", "scipy", "cv2"} & set(loaded)


def test_later_labels_may_be_other_numbers_but_not_text():
    x, y = clusters(4, 5, 50).reshape(20, 50), np.repeat(range(4), 5)
    classifier = IncrementalLDAClassifier().fit(x[:10], y[:10])
    with pytest.raises(ValueError, match="string and number"):
        classifier.partial_fit(x, y.astype(str))
    assert classifier.n_samples_seen_ == 10
    assert classifier.partial_fit(x[10:], y[10:].astype(float)).score(x, y) == 1


@pytest.mark.parametrize("kind", [EigenspaceTransformer, IncrementalLDAClassifier])
def test_masked_values_are_not_learnt(kind):
    with pytest.raises(ValueError, match="masked"):
        kind().fit(np.ma.masked_equal(np.eye(4), 1), [0, 0, 1, 1])


def test_a_setting_that_the_model_converts_has_not_changed():
    assert EigenspaceTransformer(center=None).fit_transform(np.eye(3)).shape == (3, 3)
