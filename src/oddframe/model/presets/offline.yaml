# For a machine that cannot get pretrained weights. It judges texture, so it misses most falls.
minutes: 8
predictors:
  - kind: motion
  - kind: exemplars
