# The multi-channel CGAN, sized for two cores.
steady: false
predictors:
  - kind: multichannel
    size: {compact: false}
    training:
      judged: 3
      steps: 800
      batch: 12
      learning_rate: 0.003
      betas: [0.9, 0.99]
      anneal: true
      sampling: difference
      patch: 32
