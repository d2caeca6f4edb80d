"""The rules of one class: added, revised and dropped by their description length."""

import math
from typing import Any, NamedTuple

import numpy as np

from metadask.classifiers.ripper.rule import OneAgainstRest, covered, grow, prune
from metadask.common.jit import kernel
from metadask.common.splitmix import random_below

# Rules are added until the description is this many bits longer than the shortest so far.
_SURPLUS = 64.0
# NumPy scalars, because plain numba compiles a callee again for each literal.
_IN: Any = np.int64(1)
_OUT: Any = np.int64(-1)
_BY_PRECISION: Any = np.False_
_BY_ERRORS: Any = np.True_


class RuleSet(NamedTuple):
    task: OneAgainstRest
    rows: np.ndarray  # those that earlier classes left uncovered
    n_positive: int
    n_conditions: int  # how many there are to choose from
    cover: np.ndarray  # [row]: how many rules cover it
    tally: np.ndarray  # covered negatives, covered positives, random numbers drawn
    seed: int


@kernel
def learn_rules(state: RuleSet, rules: np.ndarray, n_passes: int) -> int:
    """Write the class's rules to the front of `rules`, and count them."""
    n_rules: Any = np.int64(0)
    for _ in range(n_passes + 1):
        for i in range(n_rules):
            _revise(state, rules[i])
        n_rules = _drop_rules(state, rules, _add_rules(state, rules, n_rules))
    return n_rules


@kernel
def _add_rules(state: RuleSet, rules: np.ndarray, n_rules: int) -> int:
    theory, shortest = 0.0, _exception_bits(state)
    while state.tally[1] < state.n_positive and n_rules < len(rules):
        rule, (growing, pruning) = rules[n_rules], _split_uncovered(state)
        rule[0] = 0
        grow(state.task, rule, growing)
        prune(state.task, rule, pruning, _BY_PRECISION)
        negatives, positives = state.tally[0], state.tally[1]
        theory += _rule_bits(state, rule)
        bits = theory + _apply(state, rule, _IN)
        mostly_wrong = state.tally[0] - negatives >= state.tally[1] - positives
        if rule[0] == 0 or mostly_wrong or bits > shortest + _SURPLUS:
            _apply(state, rule, _OUT)
            break
        shortest = min(shortest, bits)
        n_rules += 1
    return n_rules


@kernel
def _revise(state: RuleSet, rule: np.ndarray) -> None:
    """Keep the best of the rule, one grown afresh in its place, and one grown on from it."""
    shortest = _rule_bits(state, rule) + _exception_bits(state)
    _apply(state, rule, _OUT)
    growing, pruning = _split_uncovered(state)
    replacement, revision = rule.copy(), rule.copy()
    replacement[0] = 0
    for rival in (replacement, revision):
        grow(state.task, rival, growing)
        prune(state.task, rival, pruning, _BY_ERRORS)
        bits = _rule_bits(state, rival) + _apply(state, rival, _IN)
        _apply(state, rival, _OUT)
        if rival[0] > 0 and bits < shortest:
            shortest = bits
            _copy(rival, rule)
    _apply(state, rule, _IN)


@kernel
def _drop_rules(state: RuleSet, rules: np.ndarray, n_rules: int) -> int:
    """From the last rule back, drop those that do not pay for their own description."""
    for i in range(n_rules - 1, -1, -1):
        with_rule = _rule_bits(state, rules[i]) + _exception_bits(state)
        negatives, positives = state.tally[0], state.tally[1]
        without = _apply(state, rules[i], _OUT)
        if with_rule < without and negatives - state.tally[0] < positives - state.tally[1]:
            _apply(state, rules[i], _IN)
            continue
        n_rules -= 1
        for later in range(i, n_rules):
            _copy(rules[later + 1], rules[later])
    return n_rules


@kernel
def _apply(state: RuleSet, rule: np.ndarray, sign: int) -> float:
    """Put the rule into the set (+1) or take it out (-1); give the bits of the exceptions."""
    for row in covered(state.task, rule, state.rows):
        before = state.cover[row]
        state.cover[row] += sign
        state.tally[state.task.positive[row]] += sign * (before == 0 or before + sign == 0)
    return _exception_bits(state)


@kernel
def _split_uncovered(state: RuleSet) -> tuple[np.ndarray, np.ndarray]:
    """Two thirds of the uncovered rows of each kind to grow on, and the rest to prune on."""
    remaining, wanted = np.empty(2, np.int64), np.empty(2, np.int64)
    remaining[0] = len(state.rows) - state.n_positive - state.tally[0]
    remaining[1] = state.n_positive - state.tally[1]
    wanted[0], wanted[1] = remaining[0] // 3, remaining[1] // 3
    n_pruning, n_rows = wanted[0] + wanted[1], remaining[0] + remaining[1]
    rows, to_prune, to_grow = np.empty(n_rows, np.uint32), 0, n_pruning
    for row in state.rows:
        if state.cover[row] == 0:
            kind = state.task.positive[row]
            state.tally[2] += 1
            chosen = random_below(state.seed, state.tally[2], remaining[kind]) < wanted[kind]
            rows[to_prune if chosen else to_grow] = row
            to_prune, to_grow = to_prune + chosen, to_grow + 1 - chosen
            remaining[kind] -= 1
            wanted[kind] -= chosen
    return rows[n_pruning:], rows[:n_pruning]


@kernel
def _rule_bits(state: RuleSet, rule: np.ndarray) -> float:
    """The bits that give the rule's length and conditions, halved for their redundancy."""
    k = float(max(rule[0], 1))
    length = math.log2(k) + (2 * math.log2(math.log2(k)) if k > 1 else 0.0)
    n = max(float(state.n_conditions), k)
    return (length + _subset_bits(n, k, k)) / 2


@kernel
def _exception_bits(state: RuleSet) -> float:
    """The bits that name the errors, by Quinlan's (1995) code.

    The larger side is coded by the errors expected of it, which favours balanced errors.
    """
    n_covered = float(state.tally[0] + state.tally[1])
    n_uncovered = len(state.rows) - n_covered
    wrong, missed = float(state.tally[0]), float(state.n_positive - state.tally[1])
    share = state.n_positive / len(state.rows)
    if n_covered > n_uncovered:
        expected = share * (wrong + missed), missed
    else:
        expected = wrong, (1 - share) * (wrong + missed)
    return _subset_bits(n_covered, wrong, expected[0]) + _subset_bits(
        n_uncovered, missed, expected[1]
    )


@kernel
def _subset_bits(n: float, k: float, expected: float) -> float:
    if n == 0:
        return 0.0
    chance = min(max(expected / n, 1e-12), 1 - 1e-12)
    return -k * math.log2(chance) - (n - k) * math.log2(1 - chance)


@kernel
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for i in range(source[0] + 1):
        target[i] = source[i]
