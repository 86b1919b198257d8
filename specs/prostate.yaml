# Four outcomes of prostatectomy from one table, one model each. The data here are synthetic; pass --data a table with
# these columns for real ones. The rules show the syntax, and are no clinical guideline.
task: classification
data: example:prostate_phantom
target: [recurrence_free, lymph_nodes, seminal_vesicles, capsule]
models: [arctan_network, logistic]
reducers: [pca_variance, none]
# settings: {arctan_network: {activation: [arctan, tanh, logistic]}}
baseline: [psa, gleason, stage]  # the inputs of Partin's tables
rules:
  - name: psa_density
    then: psa / volume
  - name: high_risk
    if: psa > 20 or gleason >= 8 or stage in ['T2c', 'T3a']
    then: 1
    else: 0
  - name: poor_emptying
    if: residual_urine > 100 or flow < 8
    flag: assess bladder emptying
