# A baseline: speed against the usual top speed of each place.
predictors:
  - {kind: motion, use: [speed]}
