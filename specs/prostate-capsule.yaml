# Has the tumour penetrated the capsule? The columns are those of Hosmer and Lemeshow's prostate study. The data here
# are synthetic; pass --data a table with these columns for real ones.
task: classification
data: example:capsule_phantom
target: capsule
categorical: [race, dpros, dcaps]
models: [arctan_network, logistic, splines, boosting]
baseline: [psa, gleason, dpros]
subgroups: [race, age]
rules:
  - name: log_psa
    then: ln(1 + psa)
  - name: no_gleason
    if: gleason < 2
    flag: the Gleason score is outside its scale
