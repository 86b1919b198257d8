"""How paired differences and tables are stated."""

import pandas as pd


def by_table(values: pd.Series) -> pd.Series:
    """Draws from one table are not independent, so they are averaged first."""
    return values.groupby(level="table").mean()


def paired(differences: pd.Series) -> str:
    from scipy.stats import ttest_1samp

    means = by_table(differences)
    return f"{means.mean():+.4f} (SE {means.sem():.4f}, p = {ttest_1samp(means, 0).pvalue:.2g}, {len(means)} tables)"


def markdown(frame: pd.DataFrame, digits: int = 3) -> str:
    def cell(value):
        return "" if pd.isna(value) else f"{value:.{digits}f}" if isinstance(value, float) else str(value)

    rows = [[frame.index.name or "", *frame.columns], ["---"] * (1 + frame.shape[1])]
    rows += [[name, *map(cell, row)] for name, row in zip(frame.index, frame.to_numpy(object), strict=True)]
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in rows)
