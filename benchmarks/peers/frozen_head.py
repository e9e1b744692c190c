"""A frozen encoder with a logistic head: the design of LionGuard 2."""

from collections.abc import Sequence

from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import normalize

from benchmarks.data import Row, labels, texts
from benchmarks.peers.encoder import Embedder


def scores(encoder: str, train: Sequence[Row], test: Sequence[Row], seed: int) -> list[float]:
    embedder = Embedder(encoder)
    known, new = (normalize(embedder.all_pooled(texts(rows)).cpu()) for rows in (train, test))
    head = LogisticRegression(class_weight="balanced", max_iter=2_000, random_state=seed)
    search = GridSearchCV(head, {"C": [1, 10, 100, 1_000]}, scoring="roc_auc")
    return list(search.fit(known, labels(train)).decision_function(new))
