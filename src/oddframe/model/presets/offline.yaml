# For a machine that cannot get pretrained weights. It judges texture, so it sees less that is unfamiliar.
minutes: 8
predictors:
  - kind: motion
  - kind: exemplars
  - kind: tracks
