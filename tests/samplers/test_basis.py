import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from selinf.samplers.basis import basis_for


@given(st.integers(0, 2**32), st.integers(1, 12), st.integers(1, 50), st.integers(1, 12))
def test_a_basis_spans_the_normals_and_starts_with_the_first(seed, size, count, rank):
    rng = np.random.default_rng(seed)
    normals = rng.normal(size=(count, rank)) @ rng.normal(size=(rank, size))
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    taken, vectors, products = basis_for(normals.copy())
    assert taken[0] == 0
    assert len(vectors) == min(size, count, rank)
    np.testing.assert_array_equal(vectors[: len(taken)], normals[taken])
    np.testing.assert_allclose(products, vectors @ vectors.T, atol=1e-12)
    projected = normals @ vectors.T @ np.linalg.solve(products, vectors)
    np.testing.assert_allclose(projected, normals, atol=1e-7)
