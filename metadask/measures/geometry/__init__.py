"""The data complexity measures of Ho and Basu, and those that Lorena et al. added."""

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
