"""The data complexity measures of Ho and Basu, and those that Lorena et al. added.

`F1` to `T2` follow the conventions of DCoL 1.1, the library that the thesis used, and the rest
those of ECoL. Every feature is first scaled to [0, 1] by its minimum and maximum, except for `T3`
and `T4`, which therefore depend on the units. There are n rows and K classes, and class c has n_c
rows, which is a share p_c.

**Overlap.** A feature's *overlap interval* runs from the largest class minimum to the smallest
class maximum.

- `F1` is the largest, over features, of ``(mean_1 - mean_2)^2 / (var_1 + var_2)``, with class
  variances of divisor n_c. For K > 2 it is the largest ratio of the sum over pairs of ``p_a p_b
  (mean_a - mean_b)^2`` to the sum of ``p_c var_c``, which is a smaller scale. It skips a feature
  that varies in no class, and is undefined if only such features tell the classes apart.
- `F1v` is ``d' pinv(W) d``, where d is the difference of the class means and ``W = p_1 S_1 + p_2
  S_2``, with covariances of divisor n_c - 1. Singular values up to 1e-5 are dropped.
- `F2` is the sum over class pairs of the absolute product, over features, of the overlap interval's
  length divided by the joint range. It skips a feature that is constant in the pair. It does not
  clip a negative length, so separable classes can have F2 > 0.
- `F3` is the largest share of rows that lie strictly outside one feature's overlap interval.
- `F4` is the share of rows that are removed by repeating F3's step on the remaining rows and the
  unused features. A tie goes to the first feature, and the interval is empty once a class has no
  rows left.

All classes share the interval, so F3 and F4 are 1 as soon as one feature separates any two. That is
common with many classes, as in iris, so measure the pairs that interest you instead.

**Linearity.** A linear SVM f with C = 0.05 is fitted to targets t of +1 and -1.

- `L1` is the mean of ``abs(f(x) - t)`` over all rows, the correctly classified included.
- `L2` is the training error. With so small a C it can lie far above the best linear error, and on a
  small table it is often the minority's share.
- `L3` is the error on *interpolated points*. Each class gets ``floor(2n / K)`` of them, each
  uniform in the box that two distinct rows of the class span. A class of one row repeats that row.

With more than two classes, F1v, L1, L2 and L3 are the mean over all pairs of classes, and each pair
is scaled and measured as a table of its own.

**Neighbours.** Distances are Euclidean. A row's *enemy* is the nearest row of another class, at the
distance r.

- `N1` is the share of rows on an edge of the minimum spanning tree that joins two classes.
- `N2` is the sum of the distances to the nearest classmate (0 if there is none), over the sum of r.
- `N3` is the leave-one-out error of 1-NN, and `N4` its error on interpolated points.
- `T1` is the share of rows that are not absorbed. Let e be 0.55 times the smallest positive r, and
  let ``k = floor(r / e) - 1``, or 0 if r is 0. Row j is absorbed by a classmate i that is nearer
  than ``(k_i - k_j) e``.

Ties go to the first row. The spanning tree is Prim's, from the first row, and only a strictly
shorter link replaces another. As in DCoL, distances that are equal on paper can differ by rounding,
so on gridded data a change of units can move these measures by a few rows.

**Local sets and the graph.** Distances are Gower's: the mean absolute difference of the scaled
features. They are compared to 32 bits, so ties survive rounding, and go to the first row. An
undirected, unweighted graph joins each row to the classmates among its ``floor(0.15 n)`` nearest
rows, or its nearest one if that is 0.

- `LSC` is ``1 - sum(s) / n^2``, where s counts the rows that are nearer to a row than its enemy,
  itself included.
- `density` is ``1 - edges / (n (n - 1) / 2)``.
- `clustering` is ``1 - 3 triangles / paths``, for paths of two edges, or 1 if there are none.
- `hubs` is 1 less the mean of the leading eigenvector, scaled to a maximum of 1, or 1 if there are
  no edges. That vector is zero outside the graph's strongest component, so the measure can jump
  when two classes are nearly level. If they are exactly level, both count.

**Dimensions and balance.** m is the number of principal components that explain 95% of the
variance.

- `T2` is the rows per column, `T3` is ``m / n``, and `T4` is ``m / features``.
- `C1` is ``1 - class entropy / log K``.
- `C2` is ``1 - 1 / IR``, where ``IR = (K - 1) / K * sum(n_c / (n - n_c))``.
"""

from metadask.measures import simple
from metadask.measures.base import FALLS, NEITHER, POSITIVE, RISES, group_of
from metadask.measures.geometry import efficiency, graph, linear, neighbours, overlap, proportions

MEASURES = group_of(
    "complexity",
    ("F1", overlap.fisher_ratio, RISES, "Largest Fisher ratio of one feature"),
    ("F1v", overlap.directional_fisher_ratio, RISES, "Fisher ratio in the best direction"),
    ("F2", overlap.overlap_volume, FALLS, "Overlap of the classes' bounding boxes"),
    ("F3", efficiency.feature_efficiency, RISES, "Share of rows the best feature separates"),
    ("F4", efficiency.collective_efficiency, RISES, "Share of rows that all features separate"),
    ("L1", linear.error_distance, FALLS, "Mean distance of a linear SVM's output from its target"),
    ("L2", linear.training_error, FALLS, "Training error of a linear SVM"),
    ("L3", linear.nonlinearity, FALLS, "Error of a linear SVM on interpolated points"),
    ("N1", neighbours.boundary_share, FALLS, "Share of rows on the class boundary"),
    ("N2", neighbours.distance_ratio, FALLS, "Distance to the own class over that to any other"),
    ("N3", neighbours.leave_one_out_error, FALLS, "Leave-one-out error of 1-NN"),
    ("N4", neighbours.nonlinearity, FALLS, "Error of 1-NN on interpolated points"),
    ("T1", neighbours.covering_spheres, FALLS, "Share of spheres that no larger one absorbs"),
    ("T2", simple.rows_per_feature, NEITHER, "Rows per column"),
    ("T3", proportions.components_per_row, FALLS, "Principal components per row"),
    ("T4", proportions.components_per_feature, FALLS, "Principal components per feature"),
    ("LSC", neighbours.local_sets, FALLS, "One minus the mean relative size of the local sets"),
    ("density", graph.sparseness, FALLS, "One minus the density of the neighbour graph"),
    ("clustering", graph.openness, FALLS, "One minus the graph's clustering coefficient"),
    ("hubs", graph.hubs, FALLS, "One minus the graph's mean hub score"),
    ("C1", proportions.entropy_imbalance, FALLS, "One minus the normalised class entropy"),
    ("C2", proportions.ratio_imbalance, FALLS, "One minus the inverse of the imbalance ratio"),
    but=dict.fromkeys(["F1", "F1v", "F2", "L1", "N2", "T2"], POSITIVE),
)
