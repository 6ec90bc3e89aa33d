"""One-to-one pairings of the greatest total weight."""

import lap
import numpy as np


def is_one_to_one(rows: list[int], columns: list[int]) -> bool:
    return len(set(rows)) == len(rows) == len(set(columns))


def best_assignment(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns paired in a matrix. Entries that are not above zero are never paired."""
    rows, columns = (weights > 0).nonzero()
    if is_one_to_one(rows.tolist(), columns.tolist()):
        return rows, columns
    # Padded square here, since the solver's own padding doubles both sides.
    costs = np.zeros((max(weights.shape),) * 2)
    costs[rows, columns] = -weights[rows, columns]
    chosen = lap.lapjv(costs, return_cost=False)[0][rows] == columns
    return rows[chosen], columns[chosen]


def settle_clear_winners(rows: np.ndarray, columns: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of listed pairs with positive weights, the indices surely in the best pairing, and those still open.

    A pair that outweighs all its rivals together is in every best pairing, so most need no solver.
    """
    won, still_open = [np.zeros(0, np.int64)], np.arange(len(weights))
    while len(still_open):
        row, column, weight = rows[still_open], columns[still_open], weights[still_open]
        rivals = np.bincount(row, weight)[row] + np.bincount(column, weight)[column] - 2 * weight
        wins = weight > rivals * (1 + 1e-9)
        won.append(still_open[wins])
        taken = (np.bincount(row, wins)[row] + np.bincount(column, wins)[column]) > 0
        still_open = still_open[~taken]
        if taken.sum() * 8 <= len(taken):
            break
    return np.concatenate(won), still_open


def best_sparse_assignment(rows: np.ndarray, columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The indices of the listed pairs in a best pairing, in memory that grows only with their number."""
    won, still_open = settle_clear_winners(rows, columns, weights)
    if not len(still_open):
        return won
    row, column = (np.unique(side[still_open], return_inverse=True)[1] for side in (rows, columns))
    row_count, column_count, ceiling = row.max() + 1, column.max() + 1, float(weights.max()) + 1
    size = int(row_count + column_count)
    # The solver must pair everything, so each row and column gets a stand-in, and stand-ins mirror the real pairs.
    each_row, each_column = np.arange(row_count), np.arange(column_count)
    all_rows = np.concatenate([row, each_row, row_count + each_column, row_count + column])
    all_columns = np.concatenate([column, column_count + each_row, each_column, column_count + row])
    costs = np.ones(len(all_rows))
    costs[: len(row)] -= weights[still_open] / ceiling
    order = np.lexsort((all_columns, all_rows))
    starts = np.searchsorted(all_rows[order], np.arange(size + 1))
    column_of_row = lap.lapmod(size, costs[order], starts, all_columns[order], return_cost=False)[0]
    return np.concatenate([won, still_open[column_of_row[row] == column]])
