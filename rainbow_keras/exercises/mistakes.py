"""Typical wrong answers, too long for a line in the catalogue. A check knows them by result."""

import numpy as np


def find_without_subtracting(nodes: np.ndarray, mass: float) -> int:
    nb_slots = len(nodes) // 2
    node = 1
    while node < nb_slots:
        node *= 2
        if mass >= nodes[node]:
            node += 1
    return node - nb_slots


def chances_by(ranks: np.ndarray, exponent: float) -> np.ndarray:
    """The rank law, which the mistakes give the wrong ranks or the wrong exponent."""
    weights = np.power(ranks, float(exponent))
    return weights / weights.sum()


def ranks_of(priorities: np.ndarray) -> np.ndarray:
    """1 for the highest priority."""
    return (priorities[:, None] <= priorities).sum(axis=1)


def signed_root(x: np.ndarray) -> np.ndarray:
    """The noisy layer's f, which the mistakes apply in the wrong way."""
    return np.sign(x) * np.sqrt(np.abs(x))


def project_by_floor_and_ceiling(
    probabilities: np.ndarray, returns: np.ndarray, atoms: np.ndarray, swapped: bool = False
) -> np.ndarray:
    """On an atom, the floor and the ceiling are the same, so both shares are 0."""
    positions = _positions(returns, atoms)
    lower = np.floor(positions)
    upper = np.ceil(positions)
    lower_share = probabilities * (upper - positions)
    upper_share = probabilities * (positions - lower)
    if swapped:
        return _add_up(lower_share, upper) + _add_up(upper_share, lower)
    return _add_up(lower_share, lower) + _add_up(upper_share, upper)


def project_to_the_nearest(
    probabilities: np.ndarray, returns: np.ndarray, atoms: np.ndarray
) -> np.ndarray:
    return _add_up(probabilities, np.round(_positions(returns, atoms)))


def project_without_clipping(
    probabilities: np.ndarray, returns: np.ndarray, atoms: np.ndarray
) -> np.ndarray:
    distances = np.abs(returns[:, :, None] - atoms) / (atoms[1] - atoms[0])
    shares = np.maximum(1 - distances, 0)
    return (probabilities[:, :, None] * shares).sum(axis=1)


def _positions(returns: np.ndarray, atoms: np.ndarray) -> np.ndarray:
    """Where each return lies, counted in atoms: 1.5 is halfway from atom 1 to atom 2."""
    return np.interp(returns, atoms, np.arange(len(atoms)))


def _add_up(shares: np.ndarray, atom_indices: np.ndarray) -> np.ndarray:
    """Gives each share to the atom of its index. Both are [batch, atoms], as is the result."""
    is_its_atom = atom_indices[:, :, None] == np.arange(shares.shape[1])
    return (shares[:, :, None] * is_its_atom).sum(axis=1)
