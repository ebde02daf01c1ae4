import numpy as np

from flamefold import datasets, io


def test_the_flamelets_are_physical_states():
    flames = datasets.h2_flamelets()
    assert flames.X.shape == flames.S.shape == (20_020, 11)
    assert flames.Z.shape == flames.heat_release.shape == (20_020,)
    assert flames.names[:3] == ["T", "H2", "H"]
    np.testing.assert_allclose(flames.X[:, 1:].sum(axis=1), 1, atol=1e-6)
    hottest = flames.X[:, 0].argmax()
    assert flames.Z_stoich < flames.Z[hottest] < 1.5 * flames.Z_stoich


def test_the_packaged_file_reads_as_the_same_data():
    flames, table = datasets.h2_flamelets(), io.read(datasets.H2_FLAMELETS_PATH)
    assert table.analysed == tuple(flames.names)
    np.testing.assert_array_equal(table.matrix(), flames.X)
    np.testing.assert_array_equal(table.matrix("S_*"), flames.S)
    np.testing.assert_array_equal(table["heat_release"], flames.heat_release)
    assert table.attributes == {"Z_stoich": flames.Z_stoich}
