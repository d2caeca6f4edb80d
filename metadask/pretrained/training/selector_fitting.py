"""Fitting the selector's networks to its training data."""

import numpy as np

from metadask.common.mlp import Scaling, backward, gradients, new_layers, train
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
    SelectorNetwork,
    evened,
    noise_scale,
)
from metadask.pretrained.training.families import chances_of
from metadask.pretrained.training.selector_examples import SelectorExamples

_SUMMARY_WIDTHS = (32, 12)
_HEAD_WIDTHS = (64, 32)
_BATCH_TASKS, _EPOCHS, _FEWEST_STEPS = 64, 6, 100
_RATE = 3e-3
# Without noise the context identifies the table, and the network learns each one's winner.
_CONTEXT_NOISE = 1.0
_LARGEST_MISS = 5.0
_SIDE_WEIGHT = 0.3
_DROPOUT = 0.15


def fit_selector(data: SelectorExamples, *, n_members: int, seed: int = 0) -> SelectorNetwork:
    n_steps = max(_FEWEST_STEPS, _EPOCHS * len(data.own) // _BATCH_TASKS)
    own_scaling, context_scaling = Scaling.of(data.own), Scaling.of(data.context)
    scaled = data._replace(
        own=own_scaling.apply(data.own), context=context_scaling.apply(data.context)
    )
    members = [_fit_member(scaled, n_steps, rng_for(seed, number)) for number in range(n_members)]
    return SelectorNetwork(own_scaling, context_scaling, members)


def _fit_member(data: SelectorExamples, n_steps: int, rng: np.random.Generator) -> CommitteeMember:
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

    batches = rng.choice(len(data.own), (n_steps, _BATCH_TASKS), p=chances_of(data.tasks))
    train([*member.summary, *member.head, member.direct], batches, gradients_on, rate=_RATE)
    return member


def _new_member(n_own: int, n_context: int, rng: np.random.Generator) -> CommitteeMember:
    summary = new_layers([n_context, *_SUMMARY_WIDTHS], rng)
    head = new_layers([n_own + _SUMMARY_WIDTHS[-1], *_HEAD_WIDTHS, N_OUTPUTS], rng)
    head[-1][ERROR_QUANTILES] = -1, 0, 1
    return CommitteeMember(summary, head, np.zeros(n_own, np.float32))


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
    """Of the sum of three losses, at the outputs.

    The relative error has a Huber loss, whose optimum is close to the mean, so that predicted
    gains are unbiased. The spread is fitted to the size of the misses, and the quantiles of the
    true error have the pinball loss.
    """
    slope = np.empty_like(outputs)
    guess, truth = outputs[..., RELATIVE_ERROR], true_error / ERROR_UNIT
    misses = guess - truth
    misses -= misses[:, : len(PANEL)].mean(axis=1, keepdims=True)
    pulls = misses.clip(-_LARGEST_MISS, _LARGEST_MISS)
    pulls[:, : len(PANEL)] -= pulls.sum(axis=1, keepdims=True) / len(PANEL)
    slope[..., RELATIVE_ERROR] = pulls
    surprise = np.abs(misses) / scale * np.exp(-outputs[..., LOG_SPREAD])
    slope[..., LOG_SPREAD] = _SIDE_WEIGHT * (1 - surprise.clip(max=10))
    shifts = (evened(true_error) - evened(cv_error)) / scale
    above = outputs[..., ERROR_QUANTILES] > shifts[..., None]
    slope[..., ERROR_QUANTILES] = 3 * _SIDE_WEIGHT * (above - QUANTILES)
    return slope
