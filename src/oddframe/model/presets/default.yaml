# What operators get. It trains no network, and needs the weights of ResNet-18 once.
minutes: 8
predictors:
  - kind: motion
  - kind: exemplars
    use: [lasting]
  - kind: features
  - kind: tracks
    use: [dwell, figure]
