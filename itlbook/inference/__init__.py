"""Permutation tests. A design draws shuffles, statistics score them, and the largest
score is ranked. `_engine` holds those steps.

For both tests, `_study` makes a `_plan` around one of the `_designs`: `_conditioning`
holds a variable fixed, `_grouping` serves groups, and `_series` acts on what `_order`
finds in the order of the rows. The statistics of dependence are in `_hsic` and
`_joint_entropy`, and those of two samples in `_forms` and `_columns`.
"""
