"""Cutting a grown tree back to the subtree that describes its training labels in the fewest bits."""

import numpy as np
from scipy.special import gammaln

from fasttree.kernels import native
from fasttree.model.tree import Tree


def prune(tree: Tree, charge: float) -> Tree:
    """A leaf costs the Krichevsky-Trofimov code of its labels, and each condition `charge` bits."""
    weights = tree.class_weights
    prior = 1 / np.count_nonzero(weights[0])
    nats = gammaln(weights.sum(axis=1) + 1) - (gammaln(weights + prior) - gammaln(prior)).sum(axis=1)
    return tree.cut_back(
        native.cheapest_subtree(tree.first_child, nats / np.log(2), charge * tree.tests.sizes.astype(float))
    )
