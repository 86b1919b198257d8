"""Fixed sizes that both the estimators and their cost formulas need."""

MOST_RELEVANCE_ROWS = 500
MOST_NEIGHBOUR_ROWS = 2000
MOST_SUPPORT_ROWS = 3000
MOST_ROWS_A_TREE = 2500
FOREST_TREES = 64
BOOSTING_SUBSAMPLE = 0.6
FINE_SUBSAMPLE, FINE_RATE, MOST_FINE_ROWS = 0.8, 0.15, 6000
BENT_COLUMNS = 24
NETWORK_BATCH = 256


def landmark_count(task: str, rows: int, columns: int, detail: int = 1) -> int:
    """The rows that span a kernel machine. Classes and event times say too little to use as many as a measurement."""
    return min(rows, detail * (400 if task == "regression" else min(400, max(140, 2 * columns, rows // 8))))
