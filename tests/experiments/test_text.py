import csv
from collections import Counter

import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics.pairwise import cosine_similarity, rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize
from sklearn.svm import SVC
from sklearn.utils import Bunch

import itlbook as itl
from itlbook.experiments import _text_svm, text


@pytest.fixture(scope="module")
def corpus():
    """Short documents on four topics that are hard to tell apart."""
    rng = np.random.default_rng(0)
    target = rng.permutation(np.repeat(range(4), [60, 40, 30, 20]))
    topics = rng.dirichlet(np.full(60, 3), size=4)
    return Bunch(
        data=sparse.csr_array(rng.multinomial(25, topics[target])),
        target=target,
        target_names=np.array(["earn", "acq", "money-fx", "crude"]),
    )


def public_kernel(kernel, P, width):
    if kernel == "linear":
        return cosine_similarity(P)
    if kernel == "gaussian":
        return rbf_kernel(normalize(P), gamma=1 / (2 * width**2))
    if kernel == "diffusion":
        return itl.diffusion_kernel(P, t=width**2 / 4)
    if kernel == "heat":
        return itl.heat_kernel(P, t=_text_svm.heat_time(width, P.shape[1]))
    return itl.simplex.bhattacharyya_kernel(P)


def svc_error(K, y, train, test):
    svm = SVC(kernel="precomputed", C=100).fit(K[np.ix_(train, train)], y[train])
    return np.mean(svm.predict(K[np.ix_(test, train)]) != y[test])


def second_draw(corpus):
    return text.stratified_order(corpus.target, np.random.default_rng(0).spawn(2)[1])


@pytest.mark.parametrize("weighting", [*text.WEIGHTINGS, text.TRAINING_IDF])
def test_errors_are_those_of_svc_on_the_public_kernels(corpus, weighting):
    tasks = ["acq vs all", "crude vs earn", "earn vs all"]
    curves = text.learning_curves(
        corpus, tasks, sizes=[15, 30], weightings=[weighting], repeats=2
    )
    everyone = second_draw(corpus)
    pair = everyone[np.isin(corpus.target[everyone], [0, 3])]
    for task, label, order, s in [(1, 3, pair, 1), (2, 0, everyone, 0)]:
        train, test = np.split(order, [curves.sizes[s]])
        source = corpus.data[train] if weighting == text.TRAINING_IDF else corpus.data
        P = itl.TfEmbedding(weighting != "tf").fit(source).transform(corpus.data)
        for kernel in text.KERNELS:
            matrices = (public_kernel(kernel, P, w) for w in _text_svm.widths(kernel))
            np.testing.assert_allclose(
                curves.errors[tasks[task], weighting, kernel][1, s],
                [svc_error(K, corpus.target == label, train, test) for K in matrices],
            )


def test_sublinear_baseline_is_a_vectoriser_and_a_linear_svm(corpus):
    options = {"sizes": [4, 30], "kernels": ["linear"], "repeats": 2}
    curves = text.learning_curves(
        corpus, ["earn vs all"], weightings=[text.SUBLINEAR], **options
    )
    words = [f"w{i}" for i in range(60)]
    texts = np.array([" ".join(np.repeat(words, row)) for row in corpus.data.toarray()])
    y = corpus.target == 0
    errors = curves.best("earn vs all", text.SUBLINEAR, "linear")[1]
    for size, error in zip(curves.sizes, errors, strict=True):  # 4 miss some words
        train, test = np.split(second_draw(corpus), [size])
        model = make_pipeline(
            TfidfVectorizer(sublinear_tf=True), SVC(kernel="linear", C=100)
        ).fit(texts[train], y[train])
        assert error == pytest.approx(1 - model.score(texts[test], y[test]))


def test_validation_is_blind_to_the_test_documents(corpus):
    options = {"sizes": [30], "tuning_size": 30, "repeats": 2}
    options |= {"kernels": ["diffusion"], "weightings": ["tf"]}
    key = "earn vs all", "tf", "diffusion"
    curves = text.learning_curves(corpus, key[:1], **options)
    train, y = second_draw(corpus)[:30], corpus.target == 0
    by_class = train[np.argsort(y[train], kind="stable")]
    K = itl.diffusion_kernel(corpus.data, t=25)
    folds = [by_class[k::5] for k in range(5)]
    errors = [svc_error(K, y, train[~np.isin(train, f)], f) for f in folds]
    assert curves.validation[key][1, 0] == pytest.approx(np.mean(errors))


def test_best_width_is_shared_by_the_repeats_and_the_tuned_one_is_not():
    errors = np.array([[[0.1, 0.3, 0.9]], [[0.5, 0.2, 0.9]]])
    validation = np.array([[0.4, 0.4, 0.0], [0.1, 0.1, 0.2]])
    curves = text.Curves(["t"], [40], 40, {("t",): errors}, {("t",): validation})
    assert curves.best("t").tolist() == [[0.3], [0.2]]
    assert curves.tuned("t").tolist() == [0.9, 0.5]
    assert curves.resampled(np.array([0, 0])).best("t").tolist() == [[0.1], [0.1]]


def test_every_head_of_a_draw_is_in_class_proportion(corpus):
    order = second_draw(corpus)
    assert sorted(order) == list(range(150))
    counts = np.cumsum(np.eye(4)[corpus.target[order]], axis=0)
    shares = np.outer(np.arange(1, 151), np.bincount(corpus.target) / 150)
    assert np.abs(counts - shares).max() <= 1


def test_every_task_has_published_figures():
    paper = text.published()
    assert {key[0] for key in paper} == {
        *text.TASKS["Reuters"],
        *text.TASKS["WebKB"],
        *("grain vs all", "grain vs earn"),
    }
    assert paper["course vs all", "tf-idf", "diffusion"][200] == 0.0238


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        ("gold vs all", {}, "first class of the task"),
        ("earn", {}, "second class of the task"),
        ("crude vs all", {"sizes": [2]}, "both classes"),
        ("crude vs acq", {"sizes": [60]}, "some of the 60 rows"),
        ("acq vs all", {"kernels": ["rbf"]}, "kernels"),
        ("acq vs all", {"weightings": ["bm25"]}, "weightings"),
        ("acq vs all", {"tuning_size": 7}, "tuning_size"),
        ("crude vs all", {"sizes": [8], "tuning_size": 8}, "one document"),
    ],
)
def test_bad_input_is_named(corpus, task, options, message):
    with pytest.raises(ValueError, match=message):
        text.learning_curves(corpus, [task], **options)


def test_the_tables_are_saved_and_say_that_webkb_is_missing(
    corpus, tmp_path, monkeypatch
):
    monkeypatch.setenv("ITLBOOK_DATA", str(tmp_path))
    monkeypatch.setattr(text, "load_reuters", lambda: corpus)
    monkeypatch.setitem(text.TASKS, "Reuters", ["acq vs earn"])
    result = text.tables(seed=0, sizes=[40], repeats=2)
    assert "itlbook fetch webkb" in repr(result)
    result.save(tmp_path)
    assert (tmp_path / "text.png").read_bytes().startswith(b"\x89PNG")
    rows = list(csv.DictReader((tmp_path / "text.csv").read_text().splitlines()))
    assert Counter(row["weighting"] for row in rows) == {
        **dict.fromkeys(text.WEIGHTINGS, len(text.KERNELS)),
        text.TRAINING_IDF: 3,
        text.SUBLINEAR: 1,
    }
    assert (rows[0]["kernel"], rows[0]["published"]) == ("linear", "0.1043")
    assert all(0 < float(row["error"]) < 0.5 for row in rows)
