# Is a breast mass malignant? 569 fine-needle aspirates (Wolberg, Street and Mangasarian), shipped with scikit-learn.
task: classification
data: example:breast_cancer
target: diagnosis
positive: malignant
threshold: {sensitivity: 0.95}
