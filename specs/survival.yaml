# Recurrence-free survival of 686 women (German Breast Cancer Study Group 2), shipped with scikit-survival.
task: survival
data: example:gbsg2
time: days
event: recurrence
horizons: [365, 1095, 1825]
