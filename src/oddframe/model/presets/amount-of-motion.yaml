# A baseline: the mean length of the optical flow.
predictors:
  - {kind: motion, use: [amount]}
