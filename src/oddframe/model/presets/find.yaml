# For `find`, which learns several times over and so leaves out the network.
predictors:
  - kind: motion
  - kind: exemplars
