# Motion, texture and a small STem-GAN, whose errors `--remove-outliers` and `--objects` need.
minutes: 8
predictors:
  - kind: motion
  - kind: exemplars
  - kind: stemgan
    side: 128
    targets: 3
    losses: {intensity: 1, gradient: 0.05, adversarial: 0.001}
    training:
      steps: 500
      judged: 4
      learning_rate: 0.003
      betas: [0.9, 0.99]
      anneal: true
      sampling: difference
      patch: 32
