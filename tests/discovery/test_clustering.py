import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, linkage

from ovow_perception.core.arrays import unit
from ovow_perception.discovery import clustering
from ovow_perception.discovery.clustering import clusters


def together(label):
    return label[:, None] == label


@given(st.integers(0, 999), st.integers(2, 60), st.floats(-0.5, 0.95))
def test_the_clusters_are_scipys(seed, count, likeness):
    points = unit(np.random.default_rng(seed).normal(size=(count, 4)))
    theirs = fcluster(linkage(points, "average", "cosine"), 1 - likeness, "distance")
    assert (together(clusters(points, likeness)) == together(theirs)).all()


def test_a_rare_kind_survives_the_cells_and_so_do_copies(monkeypatch):
    monkeypatch.setattr(clustering, "CELLS", 60)
    kind = np.repeat(np.arange(5), [2000, 500, 3, 2, 1])
    points = unit(np.eye(32)[kind] + 0.05 * np.random.default_rng(0).normal(size=(len(kind), 32)))
    assert (together(clusters(points, 0.5)) == together(kind)).all()
    assert not clusters(points[[0] * 100], 0.5).any() and clusters(points[:1], 0.5).tolist() == [0]
