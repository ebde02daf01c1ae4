"""Serial loops over one block of NumPy rows."""

from flamefold_kernels.cpu.bins import assign_bins, binned_sums
from flamefold_kernels.cpu.boxes import (
    GAP_STEPS,
    choose_orders,
    count_children,
    cut_spans,
    list_children,
    listed_boxes,
    place_children,
    plan_children,
)
from flamefold_kernels.cpu.categories import look_up, swap_labels
from flamefold_kernels.cpu.cells import farthest_in_cells
from flamefold_kernels.cpu.columns import column_sums
from flamefold_kernels.cpu.draws import first_limit_over, split_mix
from flamefold_kernels.cpu.elementwise import (
    clip,
    copy_columns,
    divide_into,
    fill_missing,
    fill_nulls,
    multiply_rows,
    pivot,
    rescale,
    restretch,
)
from flamefold_kernels.cpu.expansions import box_moments, expanded_sums
from flamefold_kernels.cpu.extremes import span_of
from flamefold_kernels.cpu.farthest import Nodes, pick_farthest
from flamefold_kernels.cpu.gauss import cell_moments, evaluate, translate
from flamefold_kernels.cpu.groups import count_labels, place_rows
from flamefold_kernels.cpu.linear import crossed_sums, project
from flamefold_kernels.cpu.logarithms import logarithm, symlog
from flamefold_kernels.cpu.neighbors import search
from flamefold_kernels.cpu.patches import fit_patches
from flamefold_kernels.cpu.planes import moved_sums, nearest_plane, project_by_label
from flamefold_kernels.cpu.ranks import between
from flamefold_kernels.cpu.regression import local_sums
from flamefold_kernels.cpu.screening import fingerprints, finite_magnitudes, mark_outside
from flamefold_kernels.cpu.shells import paired_sums
from flamefold_kernels.cpu.simd import LANES as LEAF
from flamefold_kernels.cpu.tree import cut_share, enclose, grow, lay_out
from flamefold_kernels.cpu.walks import (
    TAIL,
    find_cuts,
    mark_alone,
    nearest_points,
    standardise,
)
from flamefold_kernels.cpu.wide import wide_products
