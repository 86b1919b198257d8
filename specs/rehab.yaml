# Was the exercise done right? One classifier a movement. The data here are a synthetic phantom of hand landmarks;
# pass --data a manifest with these columns for real ones. Hand landmarks are also cut into pinches.
task: classification
data: example:rehab_phantom
inputs: {path: signal}
target: correct
group: subject
separate: movement
# The capacity of `movement` is its degrees of freedom × their relations.
models: [movement, logistic, elastic_net, kernel, extra_trees, boosting]
folds: 10
group_correlation: 0.1  # everyone moves both rightly and wrongly
