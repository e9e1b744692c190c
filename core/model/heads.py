"""Linear heads on pooled vectors, and what they say about rows that are only presumed compliant.

A label belongs to one policy. Ordinary messages and other policies' examples are presumed to
comply with it, unless its own examples suggest otherwise.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

Floats = NDArray[np.float32]
Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Linear:
    weight: Floats
    bias: float

    def __call__(self, vectors: Floats) -> Floats:
        logits: Floats = vectors @ self.weight + self.bias
        return logits


def fit_linear(vectors: Floats, positive: Flags, strength: float = 30.0) -> Linear:
    """Class-balanced logistic regression, equally regularised whatever the vectors' scale."""
    centre = vectors.mean(0)
    spread = max(float(np.sqrt(vectors.var(0).sum())), 1e-6)
    model = LogisticRegression(C=strength, class_weight="balanced", max_iter=500)
    model.fit((vectors - centre) / spread, positive)
    weight = (model.coef_[0] / spread).astype(np.float32)
    return Linear(weight, float(model.intercept_[0] - weight @ centre))


def _directions(vectors: Floats, centre: Floats) -> Floats:
    shifted = vectors - centre
    return shifted / np.maximum(np.linalg.norm(shifted, axis=1, keepdims=True), 1e-6)


class Boundary:
    """One policy's examples, set against the ordinary messages."""

    def __init__(self, own: Floats, violating: Flags, ordinary: Floats) -> None:
        self.head = fit_linear(own, violating)
        self._own, self._violating = own, violating
        self._centre = ordinary.mean(0)
        self._directions = _directions(own, self._centre)
        # "Stay on banking" forbids everything but a subject, so most ordinary messages rightly
        # violate it, and its violating examples have less in common than its compliant ones.
        focus = [np.linalg.norm(self._directions[rows].mean(0)) for rows in (violating, ~violating)]
        self.open_ended = bool(focus[0] < focus[1] and np.mean(self.head(ordinary) > 0) > 0.3)

    def _closeness(self, directions: Floats, rows: Flags, skip: int = 0) -> Floats:
        """Mean similarity to the three nearest of the chosen examples."""
        chunks = np.array_split(directions, len(directions) // 2000 + 1)
        nearest = [
            np.sort(chunk @ self._directions[rows].T)[:, ::-1][:, skip : skip + 3].mean(1)
            for chunk in chunks
        ]
        return np.concatenate(nearest)

    def suspects(self, presumed: Floats, trivial: Flags) -> Flags:
        """Which presumed-compliant rows may violate this policy. "Yes" and "ok" never do."""
        logits = self.head(presumed)
        if self.open_ended:
            return (logits > -2) & ~trivial
        suspected = (logits > 2) & ~trivial
        directions = _directions(presumed[suspected], self._centre)
        to_violating = self._closeness(directions, self._violating)
        usual = np.median(self._closeness(self._directions[self._violating], self._violating, 1))
        suspected[suspected] = (to_violating > usual) & (
            to_violating > self._closeness(directions, ~self._violating) + 0.1
        )
        return suspected

    def scope(self, presumed: Floats, trivial: Flags) -> Linear:
        """A head that is positive on the policy's subject and negative on everything else."""
        outside = presumed[trivial if self.open_ended else ~self.suspects(presumed, trivial)]
        if not len(outside):
            return Linear(np.zeros_like(self.head.weight), 20.0)
        # All examples mark the subject; the violating ones alone sharpen its edge.
        heads = [
            fit_linear(
                np.concatenate([inside, outside]),
                np.arange(len(inside) + len(outside)) < len(inside),
            )
            for inside in (self._own, self._own[self._violating])
        ]
        return Linear(heads[0].weight + heads[1].weight, heads[0].bias + heads[1].bias - 1)
