"""Fits the pair classifier by ridge regression, which has a closed form and so needs no schedule."""

from collections.abc import Sequence

import torch

from backseat_backend.matching.pairs import PairClassifier, pair_features
from scripts.benchmarks.matching.cache import CachedEncoder
from scripts.benchmarks.matching.corpus import Job
from scripts.benchmarks.matching.examples import label_pairs

RIDGE = 0.3
TARGET = 5.0
"""The score that a paraphrase is fitted to, and minus that for the rest, so that scores are on the scale of logits."""


def train_pair_classifier(jobs: Sequence[Job], encoder: CachedEncoder) -> PairClassifier:
    pairs = [pair for job in jobs for pair in label_pairs(job, jobs)]
    forwards = encoder.compare([(first, second) for first, second, _ in pairs])
    features = pair_features(forwards, encoder.compare([(second, first) for first, second, _ in pairs]))
    targets = torch.tensor([[TARGET if label == "same" else -TARGET] for *_, label in pairs])
    mean, scale = features.mean(0), features.std(0) * features.shape[1] ** 0.5
    rows = (features - mean) / scale
    factor = torch.linalg.cholesky(rows @ rows.T + RIDGE * torch.eye(len(rows)))
    weights = (rows.T @ torch.cholesky_solve(targets - targets.mean(), factor)).T / scale
    classifier = PairClassifier()
    classifier.linear.load_state_dict({"weight": weights, "bias": targets.mean() - weights @ mean})
    return classifier
