# STem-GAN, sized for two cores.
steady: false
predictors:
  - kind: stemgan
    whole_frame: true
    targets: 2
    hurried: 0.3
    # Scaled down from 1, 1 and 0.05: the compact network starts sharp, at a far smaller error.
    losses: {intensity: 1, gradient: 0.02, adversarial: 0.0005}
    training:
      steps: 1000
      batch: 10
      judged: 4
      learning_rate: 0.003
      betas: [0.9, 0.99]
      anneal: true
      sampling: difference
      patch: 48
