"""Fitting the selector's networks to its training data."""

import numpy as np
from scipy.special import softmax

from metadask.common.mlp import backward, gradients, new_layers, train
from metadask.common.seeds import rng_for
from metadask.pretrained.selector.candidates import PANEL
from metadask.pretrained.selector.network import (
    ERROR_QUANTILES,
    ERROR_UNIT,
    LOG_SPREAD,
    N_OUTPUTS,
    QUANTILES,
    RELATIVE_ERROR,
    CommitteeMember,
    Scaling,
    SelectorNetwork,
    evened,
    noise_scale,
)
from metadask.pretrained.training.selector.tasks import SelectorTrainingData
from metadask.pretrained.training.tasks import DERIVED, REAL, VARIED

_SUMMARY_WIDTHS = (32, 12)
_HEAD_WIDTHS = (192, 64)
_BATCH_TASKS, _EPOCHS, _FEWEST_STEPS = 64, 8, 100
_RATE = 2e-3
_SHARES = {REAL: 0.15, DERIVED: 0.55, VARIED: 0.3}
# Without noise the context identifies the table, and the network learns each one's winner.
_CONTEXT_NOISE = 1.0
_LARGEST_MISS = 5.0
_PICK_WEIGHT, _PICK_SOFTNESS = 3.0, 0.3
_SIDE_WEIGHT = 0.3
_DROPOUT = 0.15


def fit_network(data: SelectorTrainingData, *, n_members: int, seed: int = 0) -> SelectorNetwork:
    n_steps = max(_FEWEST_STEPS, _EPOCHS * len(data.own) // _BATCH_TASKS)
    own_scaling, context_scaling = Scaling.of(data.own), Scaling.of(data.context)
    scaled = data._replace(
        own=own_scaling.apply(data.own), context=context_scaling.apply(data.context)
    )
    members = [_fit_member(scaled, n_steps, rng_for(seed, number)) for number in range(n_members)]
    return SelectorNetwork(own_scaling, context_scaling, members)


def _fit_member(
    data: SelectorTrainingData, n_steps: int, rng: np.random.Generator
) -> CommitteeMember:
    member = _new_member(data.own.shape[2], data.context.shape[1], rng)
    scales = noise_scale(data.tasks["n_train"].to_numpy(np.float32))[:, None]

    def gradients_on(tasks: np.ndarray) -> list[np.ndarray]:
        context = data.context[tasks]
        context += _CONTEXT_NOISE * rng.standard_normal(context.shape, np.float32)
        own = data.own[tasks]
        kept = rng.random((len(tasks), 1, own.shape[2]), np.float32) >= _DROPOUT
        own *= kept / np.float32(1 - _DROPOUT)
        known = data.cv_error[tasks], data.true_error[tasks], scales[tasks]
        return member_gradients(member, own, context, *known)

    batches = rng.choice(len(data.own), (n_steps, _BATCH_TASKS), p=_chances(data))
    train([*member.summary, *member.head, member.direct], batches, gradients_on, rate=_RATE)
    return member


def _new_member(n_own: int, n_context: int, rng: np.random.Generator) -> CommitteeMember:
    summary = new_layers([n_context, *_SUMMARY_WIDTHS], rng)
    head = new_layers([n_own + _SUMMARY_WIDTHS[-1], *_HEAD_WIDTHS, N_OUTPUTS], rng)
    head[-1][ERROR_QUANTILES] = -1, 0, 1
    return CommitteeMember(summary, head, np.zeros(n_own, np.float32))


def _chances(data: SelectorTrainingData) -> np.ndarray:
    """Each kind of task has its share, and within it the families count alike."""
    tasks = data.tasks
    in_family = tasks.groupby(["kind", "family"])["kind"].transform("size")
    n_families = tasks.groupby("kind")["family"].transform("nunique")
    chances = (tasks["kind"].map(_SHARES) / in_family / n_families).to_numpy(np.float64)
    return chances / chances.sum()


def member_gradients(
    member: CommitteeMember, own: np.ndarray, context: np.ndarray, *known: np.ndarray
) -> list[np.ndarray]:
    """`known` is what `_slope` compares the outputs with."""
    outputs, in_summary, in_head = member.forward(own, context)
    slope = _slope(outputs, *known) / outputs[..., RELATIVE_ERROR].size
    head, at_inputs = backward(member.head, in_head, slope.reshape(-1, N_OUTPUTS))
    at_summary = (at_inputs @ member.head[0][own.shape[2] :].T).reshape(*own.shape[:2], -1)
    summary = gradients(member.summary, in_summary, at_summary.sum(axis=1))
    return [*summary, *head, np.tensordot(slope[..., RELATIVE_ERROR], own, 2)]


def _slope(
    outputs: np.ndarray, cv_error: np.ndarray, true_error: np.ndarray, scale: np.ndarray
) -> np.ndarray:
    """Of the sum of four losses, at the outputs.

    The relative error has a Huber loss, and the true error of a softened pick. The spread is
    fitted to the size of the misses, and the quantiles of the true error have the pinball loss.
    """
    slope = np.empty_like(outputs)
    guess, truth = outputs[..., RELATIVE_ERROR], true_error / ERROR_UNIT
    misses = guess - truth
    misses -= misses[:, : len(PANEL)].mean(axis=1, keepdims=True)
    pulls = misses.clip(-_LARGEST_MISS, _LARGEST_MISS)
    pulls[:, : len(PANEL)] -= pulls.sum(axis=1, keepdims=True) / len(PANEL)
    picks = softmax(-guess / _PICK_SOFTNESS, axis=1)
    gains = picks * ((picks * truth).sum(axis=1, keepdims=True) - truth) / _PICK_SOFTNESS
    slope[..., RELATIVE_ERROR] = pulls + _PICK_WEIGHT * gains
    surprise = np.abs(misses) / scale * np.exp(-outputs[..., LOG_SPREAD])
    slope[..., LOG_SPREAD] = _SIDE_WEIGHT * (1 - surprise.clip(max=10))
    shifts = (evened(true_error) - evened(cv_error)) / scale
    above = outputs[..., ERROR_QUANTILES] > shifts[..., None]
    slope[..., ERROR_QUANTILES] = 3 * _SIDE_WEIGHT * (above - QUANTILES)
    return slope
