import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from flamefold import (
    plot_2d_clustering,
    plot_2d_train_test_samples,
    plot_3d_clustering,
    plot_conditional_statistics,
)

X = np.linspace(-1, 1, 60)
Y, IDX = 1 - X**2, np.repeat([0, 1, 4], [30, 20, 10])


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_every_option_of_the_2d_plot(on, tmp_path):
    style = "plasma", [1, 0.5, 0.2], False, True, 12, 2, True, (5, 4)
    on(plot_2d_clustering)(X, Y, IDX, False, "$x$", "y", *style, "Title", tmp_path / "a")
    ax = plt.gca()
    assert legend(ax) == ["$k_{1}$: 30 rows", "$k_{2}$: 20 rows", "$k_{5}$: 10 rows"]
    assert (ax.get_xlabel(), ax.get_ylabel(), ax.get_title()) == ("$x$", "y", "Title")
    assert [(c.get_alpha(), *c.get_sizes()) for c in ax.collections] == [
        (1, 12),
        (0.5, 12),
        (0.2, 12),
    ]
    assert_array_equal(ax.collections[2].get_offsets(), np.c_[X, Y][50:])
    assert_allclose(ax.collections[0].get_facecolor()[0], plt.get_cmap("plasma")(0.0))
    assert_array_equal(ax.get_legend().legend_handles[0].get_sizes(), 48)
    assert ax.xaxis.get_gridlines()[0].get_visible()
    assert plt.imread(tmp_path / "a.png").shape[:2] == (600, 750)


def test_a_clean_plot_on_given_axes():
    ax = plt.subplots()[1]
    assert plot_2d_clustering(X, Y, IDX, clean=True, title="Hidden", ax=ax) is plt
    assert (ax.get_legend(), ax.axison, ax.get_title(), len(ax.collections)) == (None, False, "", 3)


def test_3d(on):
    on(plot_3d_clustering)(X, Y, X + Y, IDX, 10, 20, z_label="z", legend=False)
    ax = plt.gca()
    assert (ax.elev, ax.azim, ax.get_zlabel(), ax.get_legend()) == (10, 20, "z", None)
    with pytest.raises(ValueError, match="ax must be 1 Matplotlib axes in 3-D"):
        plot_3d_clustering(X, Y, Y, IDX, ax=plt.subplots()[1])


def test_train_and_test(on):
    on(plot_2d_train_test_samples)(
        X, Y, IDX, np.array([59, 0, 1]), np.arange(25, 35), title="Split"
    )
    train, test = plt.gcf().axes
    assert legend(train) == ["$k_{0}$: 2 rows", "$k_{1}$: 0 rows", "$k_{4}$: 1 row"]
    assert legend(test) == ["$k_{0}$: 5 rows", "$k_{1}$: 5 rows", "$k_{4}$: 0 rows"]
    assert plt.gcf().get_suptitle() == "Split"


def test_conditional_statistics(on):
    on(plot_conditional_statistics)(Y, X, 2, None, ["mean", "MAX"], X, colorbar_label="c")
    ax, bar = plt.gcf().axes
    assert (legend(ax), bar.get_ylabel()) == (["Mean", "Maximum"], "c")
    assert_allclose(ax.lines[0].get_xydata(), [[-0.5, Y.mean()], [0.5, Y.mean()]])
    assert_array_equal(ax.collections[0].get_array(), X)


def test_many_rows_make_a_small_file_that_keeps_a_rare_cluster(tmp_path):
    x, y = np.random.default_rng(0).normal(size=(2, 700_000))
    idx = (np.arange(700_000) == 1234).astype(int)
    plot_2d_clustering(x, y, idx, save_filename=tmp_path / "a.pdf")
    common, rare = plt.gca().collections
    assert legend(plt.gca()) == ["$k_{0}$: 699,999 rows", "$k_{1}$: 1 row"]
    assert_array_equal(rare.get_offsets(), [[x[1234], y[1234]]])
    assert len(common.get_offsets()) < 100_000
    assert (tmp_path / "a.pdf").stat().st_size < 2e6


@pytest.mark.parametrize(
    "option",
    [
        {"save_filename": 1},
        {"ax": 1},
        {"markerscale": "large"},
        {"figure_size": 1},
        {"figure_size": ("a", "b")},
        {"figure_size": (1, 2, 3)},
        {"color_map": 1},
        {"color_map": "virids"},
    ],
)
def test_an_option_of_the_wrong_kind_is_named(option):
    with pytest.raises(ValueError, match=f"{next(iter(option))} must be"):
        plot_2d_clustering(X, Y, IDX, **option)


@pytest.mark.parametrize("size", [np.array([2, 3]), [2, 3], (5.08, 7.62, "cm")])
def test_a_size_and_a_colour_map_can_be_given_as_matplotlib_takes_them(size):
    colours = plt.get_cmap("plasma")
    plot_2d_clustering(X, Y, IDX, color_map=colours, figure_size=size, legend=False)
    assert_allclose(plt.gcf().get_size_inches(), [2, 3])
    assert colours(0.0) in [tuple(dots.get_facecolor()[0]) for dots in plt.gca().collections]
