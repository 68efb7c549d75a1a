"""The networks alone. They run on a GPU where there is one."""

import itertools
from functools import partial

import numpy as np
import pytest

from tests.support.encoders import write_encoder

pytestmark = pytest.mark.neural

WORDS = [f"w{number}" for number in range(12)]


def ordered(count, seed):
    """The label says whether w1 comes right before w2 or after it, which no bag of words knows."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(2, size=count)
    rows = [rng.integers(3, 12, rng.integers(2, 9)).tolist() for _ in labels]
    return [[*([1, 2] if y else [2, 1]), *row] for row, y in zip(rows, labels, strict=True)], labels


@pytest.fixture(scope="module")
def transformer(tmp_path_factory):
    from analysis.neural.transformer import Transformer, fetch

    return Transformer(fetch(str(write_encoder(tmp_path_factory.mktemp("encoder"), WORDS))))


@pytest.fixture(params=["Convolution", "Lstm", "fine-tuned"])
def network(request, transformer):
    from analysis.neural import networks

    if request.param == "fine-tuned":
        return partial(transformer.with_head, 2)
    vectors = np.random.default_rng(0).normal(size=(12, 16))
    return partial(getattr(networks, request.param), vectors, 2)


def test_a_network_learns_word_order_whatever_else_is_in_the_batch(network):
    from safetensors.torch import load

    from analysis.neural.training import scores, train

    (rows, labels), (others, truth) = ordered(3000, 0), ordered(300, 1)
    file = train(network, rows, np.eye(2, dtype=np.float32)[labels], seconds=600)
    assert "head.weight" in load(file) and not any("word_embeddings" in name for name in load(file))
    together = scores(network, [file], others)
    assert np.mean(together.argmax(axis=1) == truth) > 0.95
    shortest = int(np.argmin(list(map(len, others))))
    assert scores(network, [file], [others[shortest]])[0] == pytest.approx(
        together[shortest], abs=0.06
    )


def test_training_ends_with_its_time(network, monkeypatch):
    from analysis.neural import training

    clock = itertools.count()
    monkeypatch.setattr(training, "monotonic", lambda: next(clock))
    rows, labels = ordered(3000, 0)
    assert training.train(network, rows, np.eye(2, dtype=np.float32)[labels], seconds=5)
    assert next(clock) == 6


def test_fine_tuning_leaves_the_encoder_as_it_was(transformer):
    from analysis.neural.training import train

    before = transformer.encode(["w1 w2 w3"])
    rows, labels = ordered(50, 0)
    train(partial(transformer.with_head, 2), rows, np.eye(2, dtype=np.float32)[labels], 600)
    assert np.array_equal(np.hstack(transformer.encode(["w1 w2 w3"])), np.hstack(before))


def test_no_texts_give_no_vectors(transformer):
    assert transformer.tokens([]) == []
    assert [vectors.shape for vectors in transformer.encode([])] == [(0, 64), (0, 64)]


def test_an_encoders_files_stay_in_their_folder():
    from analysis.neural.transformer import Transformer

    with pytest.raises(ValueError, match="outside its folder"):
        Transformer({"../config.json": b"{}"})
