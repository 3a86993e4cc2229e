"""The linear algebra between a Gram matrix and the measures.

`matrix.Operator` is a weighted Gram matrix that is read a block at a time. The module
`products` multiplies it with vectors, `roots` finds a low-rank factor, and `spectrum`
finds its eigenvalues and eigenvectors. `tasks` runs their work in parallel, and `dense`
is for matrices that are held whole in memory.
"""
