"""Fixed sizes that both the estimators and their declarations need."""

HISTOGRAM_BINS, THUMBNAIL = 16, 3
QUANTILES = (0.002, 0.05, 0.5, 0.95, 0.998)
HISTOGRAM_FEATURES = HISTOGRAM_BINS + 3 * len(QUANTILES) + THUMBNAIL**2
ASYMMETRY_FEATURES = 116
HALVES_SIDE, VOLUME_SLICES = 64, 8
BRIGHT_SPOTS, DARK_SPOTS, SPOT_FEATURES = 6, 2, 32
SPOT_MEMBERS, SPOT_REACH = 4, 3
"""Networks that are averaged, and slices on either side that have a say."""
BATCH = 32
MODULES_BEFORE, MODULES_AFTER = 2, 1

TEXTURE_DISTANCES = (1, 2, 4)
TEXTURE_ANGLES = {0: (0, 1), 45: (1, 1), 90: (1, 0), 135: (1, -1)}
"""Each angle's step, down and across."""
TEXTURE_NAMES = [
    *(
        f"{image} {statistic}"
        for image in ("grey", "horizontal difference", "vertical difference")
        for statistic in ("mean", "SD", "skewness", "kurtosis", "entropy", "p10", "median", "p90")
    ),
    *(
        f"co-occurrence {statistic}, {distance} px at {angle}°"
        for distance in TEXTURE_DISTANCES
        for angle in TEXTURE_ANGLES
        for statistic in ("contrast", "homogeneity", "ASM", "correlation", "entropy")
    ),
    *(
        f"{statistic} at {angle}°"
        for angle in TEXTURE_ANGLES
        for statistic in ("short runs", "long runs", "run grey uniformity", "run length uniformity", "run share")
    ),
]
