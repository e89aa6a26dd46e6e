"""One step of block coordinate descent: a variable's regression on its neighbours, in all groups.

W is the working covariance. For variable j, write its column of Ω_l as −β_l Ω_l,jj. With G the
neighbours' block of W and s their sample covariances with j, the terms in that column are

    Σ_l w_l [Ω_l,jj (β_l' G_l β_l − 2 s_l' β_l + S_l,jj) − log Ω_l,jj] + penalty.

Once they are minimised, j's row of W becomes W β.
"""

from typing import NamedTuple

import numpy as np

from mglasso.solver import penalties
from mglasso.solver.compilation import inlined, inner, kernel, signed
from mglasso.solver.linalg import combine_rows, solve_semidefinite, without_underflow
from mglasso.solver.objective import Objective, row_of
from mglasso.solver.penalties import Penalty

_NEWCOMERS = 8  # the neighbours may double in a round, or grow by this many
_MAX_PASSES = 50  # of coordinate descent in one regression
_NEWTON_PERIOD = 3  # passes, and more with many neighbours, where the step costs more


class Columns(NamedTuple):
    """Every variable's column of Ω. Each edge is held twice, once by each end."""

    degree: np.ndarray  # (p,)
    neighbours: np.ndarray  # (p, room)
    values: np.ndarray  # (p, L, room)
    diagonal: np.ndarray  # (p, L)
    moves: np.ndarray  # (p,), the largest standardised change in the last update


class Sweep(NamedTuple):
    """How to update the columns."""

    rounds: int  # regressions in one update, each on more neighbours. With one, these are fixed
    tile: int  # how many columns of W are written together
    relaxation: float  # the share of its change by which a row of W overshoots
    damping: float  # of the proximal terms
    tol: float  # of each regression


class Workspace(NamedTuple):
    """Room for the largest regression. Only the first d places of each row are in use."""

    gram: np.ndarray  # G, (L + 1, d, d), and last the system of a Newton step
    by_group: np.ndarray  # (3, L, d), with the rows that are named below
    by_neighbour: np.ndarray  # (4, d), likewise
    order: np.ndarray  # (d,)
    vectors: np.ndarray  # five of length L
    row: np.ndarray  # the new row of W, (L, p)
    gradients: np.ndarray  # along it, (L + 1, p), and last their KKT violations

    @classmethod
    def of(cls, columns: Columns) -> "Workspace":
        p, groups, room = columns.values.shape
        return cls(
            np.empty((groups + 1, room, room)),
            np.empty((3, groups, room)),
            np.empty((4, room)),
            np.empty(room, np.uint32),
            np.empty((5, groups)),
            np.empty((groups, p)),
            np.empty((groups + 1, p)),
        )


_TARGET, _RESIDUAL, _CENTRE = range(3)  # s, s − G β, and the centre of the proximal term
_PROXIMAL, _WEIGHT, _SCALE, _SPARE = range(4)  # the weights of that term and of the penalty


@kernel
def update_columns(
    objective: Objective,
    w: np.ndarray,
    columns: Columns,
    space: Workspace,
    variables: np.ndarray,
    sweep: Sweep,
) -> bool:
    """Update each of `variables` in turn. Return whether a column ran out of room."""
    rounds, tile, relaxation, damping, tol = sweep
    covariances, weights, scale, allowed, pair_weights, penalty = objective
    groups, g, violations = len(w), space.gradients[:-1], space.gradients[-1]
    room, crowded = len(space.order), False
    for position in range(len(variables)):
        j, row = signed(variables[position]), space.row
        near, values, own = columns.neighbours[j], columns.values[j], columns.diagonal[j]
        by, d, moved = pair_weights[row_of(pair_weights, j)], columns.degree[j], 0.0
        for rounds_left in range(rounds - 1, -1, -1):
            _load(covariances, w, j, near, d, values, own, space, variables, position, tile)
            _load_penalty(penalty, weights, scale, by, columns, j, d, space, damping)
            moved = max(moved, _regress(objective, j, d, values, own, space, tol))
            d = _drop_zeros(near, values, d) if rounds > 1 else d
            _predict(w, j, near, d, values, own, space.by_neighbour[_SPARE], row)
            if rounds == 1:
                break
            for l in range(groups):
                weight = weights[l]
                for k in range(len(scale)):
                    g[l, k] = weight * (covariances[l, j, k] - row[l, k])
            penalties.zero_violations(penalty, by, g, violations)
            count, worst = _add_neighbours(
                violations, allowed[row_of(allowed, j)], scale, j, near, d, values
            )
            crowded |= d + count == room < len(scale)
            if not (count and rounds_left):
                moved = max(moved, worst)
                break
            d += count
        columns.degree[j], columns.moves[j] = d, moved
        _store(w, variables, position, tile, row, relaxation)
    return crowded


@kernel
def refit_columns(
    objective: Objective,
    w: np.ndarray,
    columns: Columns,
    space: Workspace,
    variables: np.ndarray,
    sweep: Sweep,
) -> bool:
    """The same with no penalty, where the neighbours are fixed and least squares gives β."""
    covariances, scale, by_group = objective.covariances, objective.scale, space.by_group
    tile, relaxation = sweep.tile, sweep.relaxation
    for position in range(len(variables)):
        j, row = signed(variables[position]), space.row
        near, values, own = columns.neighbours[j], columns.values[j], columns.diagonal[j]
        d, moved = columns.degree[j], 0.0
        _load(covariances, w, j, near, d, values, own, space, variables, position, tile)
        for l in range(len(w)):
            change, left = by_group[_RESIDUAL, l], covariances[l, j, j]
            solve_semidefinite(space.gram[l], change, d)
            for k in range(d):
                values[l, k] = values[l, k] / own[l] - change[k]
                left += values[l, k] * by_group[_TARGET, l, k]
                moved = max(moved, abs(change[k]) * scale[near[k]])
            own[l] = 1 / max(left, 1e-14 * covariances[l, j, j])
            for k in range(d):
                values[l, k] *= own[l]
        columns.moves[j] = moved / scale[j]
        _predict(w, j, near, d, values, own, space.by_neighbour[_SPARE], row)
        _store(w, variables, position, tile, row, relaxation)
    return False


@kernel
def fill_columns(pairs: np.ndarray, values: np.ndarray, columns: Columns) -> None:
    for e in range(len(pairs)):
        for side in range(2):
            i, j = pairs[e, side], pairs[e, 1 - side]
            k = columns.degree[i]
            for l in range(values.shape[1]):
                if i == j:
                    columns.diagonal[i, l] = values[e, l]
                else:
                    columns.neighbours[i, k], columns.values[i, l, k] = j, values[e, l]
            columns.degree[i] += i != j


@kernel
def list_entries(columns: Columns, pairs: np.ndarray, values: np.ndarray) -> int:
    """Each edge is taken from its later end, which is the fresher one."""
    e = 0
    for i in range(len(columns.degree)):
        for k in range(-1, columns.degree[i]):
            j = i if k < 0 else signed(columns.neighbours[i, k])
            if j <= i:
                pairs[e, 0], pairs[e, 1] = i, j
                for l in range(values.shape[1]):
                    values[e, l] = columns.diagonal[i, l] if k < 0 else columns.values[i, l, k]
                e += 1
    return e


@inner
def _store(
    w: np.ndarray,
    variables: np.ndarray,
    position: int,
    tile: int,
    row: np.ndarray,
    relaxation: float,
) -> None:
    """Write a variable's over-relaxed row of W, and its column.

    One column of a large matrix misses the cache in every row. So outside their own rows, the
    columns of a tile wait to be written together.
    """
    j, first = variables[position], position - position % tile
    end = min(first + tile, len(variables))
    for l in range(len(w)):
        matrix = w[l]
        for k in range(len(matrix)):
            matrix[j, k] = without_underflow(row[l, k] + relaxation * (row[l, k] - matrix[j, k]))
        matrix[j, j] = row[l, j]
        for m in range(first, end):
            matrix[variables[m], j] = matrix[j, variables[m]]
        if tile == 1:
            for k in range(len(matrix)):
                matrix[k, j] = matrix[j, k]
        elif position + 1 == end:
            waiting = variables[first:end]
            for k in range(len(matrix)):
                for m in range(len(waiting)):
                    matrix[k, waiting[m]] = matrix[waiting[m], k]


@inner
def _load(
    covariances: np.ndarray,
    w: np.ndarray,
    j: int,
    near: np.ndarray,
    d: int,
    values: np.ndarray,
    own: np.ndarray,
    space: Workspace,
    variables: np.ndarray,
    position: int,
    tile: int,
) -> None:
    """Bring the neighbours' rows of W up to date, and gather G, s and the residual."""
    gram, by_group = space.gram, space.by_group
    waiting = variables[position - position % tile : position]
    for l in range(len(w)):
        matrix, unexplained = w[l], 1 / own[l]
        for k in range(d):
            i, fitted = near[k], 0.0
            for m in range(len(waiting)):
                matrix[i, waiting[m]] = matrix[waiting[m], i]
            for m in range(d):
                gram[l, k, m] = matrix[i, near[m]]
            for m in range(d):
                fitted += gram[l, k, m] * values[l, m]
            by_group[_TARGET, l, k] = covariances[l, j, i]
            by_group[_RESIDUAL, l, k] = covariances[l, j, i] + fitted * unexplained


@inner
def _load_penalty(
    penalty: Penalty,
    weights: np.ndarray,
    scale: np.ndarray,
    pair_weights: np.ndarray,
    columns: Columns,
    j: int,
    d: int,
    space: Workspace,
    damping: float,
) -> None:
    """Gather each neighbour's weight, and set its proximal term.

    Where the penalty is not convex, the regressions at an edge's two ends undo each other's work.
    So each entry gets a quadratic, centred on its value at the other end and just stiff enough to
    make its penalty convex. It vanishes once the two ends agree.
    """
    degree, neighbours, values = columns.degree, columns.neighbours, columns.values
    by_group, by_neighbour, g = space.by_group, space.by_neighbour, space.vectors[0]
    for k in range(d):
        end, place = signed(neighbours[j, k]), -1
        space.order[k] = k
        by_neighbour[_WEIGHT, k], by_neighbour[_SCALE, k] = pair_weights[end], scale[end] / scale[j]
        for l in range(len(g)):
            g[l] = weights[l] * by_group[_RESIDUAL, l, k]
        by_neighbour[_PROXIMAL, k] = damping * penalties.concavity(penalty, g) / len(g)
        if by_neighbour[_PROXIMAL, k] > 0:
            for m in range(degree[end]):
                place = max(place, m if neighbours[end, m] == j else -1)
        for l in range(len(g)):
            by_group[_CENTRE, l, k] = values[end, l, place] if place >= 0 else 0.0


@inlined
def _regress(
    objective: Objective,
    j: int,
    d: int,
    values: np.ndarray,
    own: np.ndarray,
    space: Workspace,
    tol: float,
) -> float:
    """Minimise over j's column on d neighbours. Return the largest standardised move."""
    covariances, weights, penalty = objective.covariances, objective.weights, objective.penalty
    groups, coupled = len(own), penalties.couples_groups(penalty)
    # The better the neighbours explain j, the further a small move may be from the answer.
    inflation = 0.0
    for l in range(groups):
        inflation += own[l] * covariances[l, j, j] / groups
    largest, period = 0.0, _NEWTON_PERIOD + d // 24
    for done in range(1, _MAX_PASSES + 1):
        moved = _descend(penalty, weights, d, values, own, space, j * _MAX_PASSES + done)
        last = moved * inflation <= tol or done == _MAX_PASSES
        if last or coupled:
            change = _update_diagonal(penalty, weights, covariances, j, d, values, own, space, last)
            moved = max(moved, change)
        largest = max(largest, moved)
        if last:
            break
        if done % period == 0:
            _newton_step(penalty, weights, d, values, own, space)
    return largest


@inner
def _descend(
    penalty: Penalty,
    weights: np.ndarray,
    d: int,
    values: np.ndarray,
    own: np.ndarray,
    space: Workspace,
    seed: int,
) -> float:
    """One pass of coordinate descent over the neighbours.

    The order is shuffled, since on correlated variables a fixed one takes many times more passes.
    """
    gram, by_group, by_neighbour, order, vectors, _, _ = space
    a, b, x, unexplained = vectors[0], vectors[1], vectors[2], vectors[3]
    residual, moved = by_group[_RESIDUAL], 0.0
    for position in range(1, d):
        seed = (seed * 1664525 + 1013904223) & 0xFFFFFFFF
        other = np.uint32((seed * (position + 1)) >> 32)
        order[position], order[other] = order[other], order[position]
    for l in range(len(x)):
        unexplained[l] = 1 / own[l]
    for position in range(d):
        k = order[position]
        proximal = by_neighbour[_PROXIMAL, k]
        for l in range(len(x)):
            x[l], curvature = values[l, k], weights[l] * gram[l, k, k] * unexplained[l]
            a[l] = curvature + proximal
            b[l] = curvature * x[l] - weights[l] * residual[l, k]
            b[l] += proximal * by_group[_CENTRE, l, k]
        penalties.step(penalties.on_pair(penalty, by_neighbour[_WEIGHT, k]), a, b, x)
        for l in range(len(x)):
            change, values[l, k] = (x[l] - values[l, k]) * unexplained[l], x[l]
            if change != 0:
                for m in range(d):
                    residual[l, m] += change * gram[l, k, m]
                moved = max(moved, abs(change) * by_neighbour[_SCALE, k])
    return moved


@inner
def _update_diagonal(
    penalty: Penalty,
    weights: np.ndarray,
    covariances: np.ndarray,
    j: int,
    d: int,
    values: np.ndarray,
    own: np.ndarray,
    space: Workspace,
    settled: bool,
) -> float:
    """Update the Ω_l,jj, first all by one factor and then each alone. Return the largest change.

    When one moves alone, the likelihood would have its column of Ω follow, and the penalty would
    hold the column still. `held` is the penalty's share in that, from 0 to 1.
    """
    by_group, by_neighbour, vectors = space.by_group, space.by_neighbour, space.vectors
    a, b, x, explained, held = vectors[0], vectors[1], vectors[2], vectors[3], vectors[4]
    target, residual, groups = by_group[_TARGET], by_group[_RESIDUAL], len(own)
    total = 0.0
    for l in range(groups):
        held[l] = 0.0
    for k in range(d if penalties.couples_groups(penalty) else 0):
        here = penalties.on_pair(penalty, by_neighbour[_WEIGHT, k])
        for l in range(groups):
            x[l] = values[l, k]
        for l in range(groups):
            if x[l]:
                stiffness = penalties.stiffness(here, x, l) + by_neighbour[_PROXIMAL, k]
                held[l] += stiffness * x[l] * x[l]
                total += 2 * by_neighbour[_PROXIMAL, k] * x[l] * x[l]
    size = total
    for l in range(groups):
        fitted = 0.0
        for k in range(d):
            fitted += values[l, k] * (residual[l, k] - target[l, k])
        explained[l] = fitted / own[l]
        if held[l]:
            held[l] = 1 / (1 + weights[l] * fitted / held[l])
        size += weights[l] * (own[l] * covariances[l, j, j] - fitted)
        total += weights[l]
    factor = 1 / max(size / total, 0.3) if settled else 1.0
    for l in range(groups):
        x[l] = own[l] = own[l] * factor
        left = covariances[l, j, j] - explained[l]
        a[l] = weights[l] * (max(left, 1 / x[l]) + 2 * held[l] * explained[l]) / x[l]
        b[l] = a[l] * x[l] - weights[l] * (left - 1 / x[l])
    penalties.step(penalties.on_diagonal(penalty), a, b, x)
    moved = abs(factor - 1)
    for l in range(groups):
        ratio = own[l] / max(x[l], 0.1 * own[l])
        own[l] /= ratio
        moved = max(moved, abs(ratio - 1))
        growth = 1 + held[l] * (ratio - 1)  # of β
        scaling = factor if held[l] == 1 else factor * growth / ratio  # ties stay exact
        for k in range(d):
            values[l, k] *= scaling
        for k in range(d if held[l] else 0):
            residual[l, k] = target[l, k] - growth * (target[l, k] - residual[l, k])
    return moved


@inner
def _newton_step(
    penalty: Penalty,
    weights: np.ndarray,
    d: int,
    values: np.ndarray,
    own: np.ndarray,
    space: Workspace,
) -> None:
    """An active-set Newton step, for neighbours so correlated that coordinate descent crawls.

    It scales each entry by its own 1 + t in all groups, and stops where the first reaches zero.
    Every penalty is linear in t, so one linear system gives the best.
    """
    gram, by_group, by_neighbour = space.gram, space.by_group, space.by_neighbour
    system, t, x, residual = gram[-1], by_neighbour[_SPARE], space.vectors[0], by_group[_RESIDUAL]
    for k in range(d):
        for l in range(len(x)):
            x[l] = values[l, k]
        t[k] = -penalties.radial_slope(penalties.on_pair(penalty, by_neighbour[_WEIGHT, k]), x)
        for m in range(k + 1):
            system[k, m] = 0.0
        for l in range(len(x)):
            proximal, weight = by_neighbour[_PROXIMAL, k], weights[l] * x[l] / own[l]
            slope = weights[l] * residual[l, k] + proximal * (x[l] - by_group[_CENTRE, l, k])
            t[k] -= slope * x[l]
            system[k, k] += proximal * x[l] * x[l]
            for m in range(k + 1):
                system[k, m] += weight * gram[l, k, m] * values[l, m]
    solve_semidefinite(system, t, d)
    lowest = -1.0
    for k in range(d):
        lowest = min(lowest, t[k])
    for l in range(len(x)):
        for k in range(d):
            change = values[l, k] * (-1.0 if t[k] == lowest else t[k] / -lowest)
            values[l, k] += change
            change /= own[l]
            for m in range(d):
                residual[l, m] += change * gram[l, k, m]


@inner
def _drop_zeros(near: np.ndarray, values: np.ndarray, d: int) -> int:
    kept = 0
    for k in range(d):
        near[kept], nonzero = near[k], False
        for l in range(len(values)):
            values[l, kept] = values[l, k]
            nonzero |= values[l, k] != 0
        kept += nonzero
    return kept


@inlined
def _predict(
    w: np.ndarray,
    j: int,
    near: np.ndarray,
    d: int,
    values: np.ndarray,
    own: np.ndarray,
    beta: np.ndarray,
    row: np.ndarray,
) -> None:
    """Set `row` to the covariances of j that its regression implies."""
    for l in range(len(w)):
        variance = 1 / own[l]
        for k in range(d):
            beta[k] = -values[l, k] * variance
        combine_rows(w[l], near, beta, d, row[l])
        for k in range(d):
            variance += beta[k] * row[l, near[k]]
        row[l, j] = variance


@inner
def _add_neighbours(
    violations: np.ndarray,
    allowed: np.ndarray,
    scale: np.ndarray,
    j: int,
    near: np.ndarray,
    d: int,
    values: np.ndarray,
) -> tuple[int, float]:
    """List the worst violators after j's d neighbours. Return how many, and the worst violation."""
    violations[j] = 0.0
    for k in range(d):
        violations[near[k]] = 0.0
    found = False
    for k in range(len(scale)):
        found |= (violations[k] > 0) & allowed[k]
    end, full, bar = d, min(d + max(_NEWCOMERS, d), len(near)), 0.0
    if not found or full == d:
        return 0, 1.0 * found
    for k in range(len(scale)):
        violations[k] *= allowed[k] / scale[k]
    for k in range(len(scale)):
        if violations[k] > bar:
            place = min(end, full - 1)
            end = place + 1
            while place > d and violations[near[place - 1]] < violations[k]:
                near[place] = near[place - 1]
                place -= 1
            near[place] = k
            bar = violations[near[end - 1]] if end == full else 0.0
    for l in range(len(values)):
        for k in range(d, end):
            values[l, k] = 0.0
    return end - d, violations[near[d]] / scale[j]
