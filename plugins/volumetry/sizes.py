"""Fixed sizes that both the estimators and their declarations need."""

VOXELS_A_SCAN = 3000
