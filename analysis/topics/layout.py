"""Places topics on the word map."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from scipy.stats import rankdata

from analysis.arrays import Floats

_FEWEST_FOR_TSNE = 30


def places_on_a_map(vectors: Floats) -> Floats:
    """Gives each a cell in a honeycomb whose cells are 1 wide, with similar ones close together."""
    count = len(vectors)
    width = int(np.ceil(np.sqrt(1.5 * count)))
    rows, columns = np.divmod(np.arange(width * -(-count // width)), width)
    cells = np.column_stack([columns + rows % 2 / 2, rows * np.sqrt(0.75)])
    if count < _FEWEST_FOR_TSNE:
        return cells[:count]
    from sklearn.manifold import TSNE

    points = TSNE(perplexity=10, metric="cosine", max_iter=400, random_state=0).fit_transform(
        vectors
    )
    spread = rankdata(points, axis=0) / count * cells.max(axis=0)
    places: Floats = cells[linear_sum_assignment(cdist(spread, cells, "sqeuclidean"))[1]]
    return places
