# Lesion volume and its change, from rough outlines. The data here are a synthetic phantom; pass --data a manifest with
# the columns path, outline and patient, and optionally date and mask, for real ones.
task: volumetry
data: example:mri_phantom
