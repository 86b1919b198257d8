"""Fixed sizes that both the estimators and their cost formulas need."""

MOST_RELEVANCE_ROWS = 500
MOST_NEIGHBOUR_ROWS = 2000
MOST_ROWS_A_TREE = 2500
FOREST_TREES, FINAL_FOREST_TREES = 64, 300
BOOSTING_SUBSAMPLE = 0.6
NETWORK_BATCH = 256


def landmark_count(task: str, rows: int, columns: int) -> int:
    """The rows that span a kernel machine. Classes and event times say too little to use as many as a measurement."""
    return min(rows, 400 if task == "regression" else min(400, max(140, 2 * columns, rows // 8)))
