# STem-GAN, sized for two cores. It needs the weights of ResNet-18 once.
steady: false
side: 360
predictors:
  - kind: stemgan
    whole_frame: true
    targets: 4
    size: {pretrained: true, copied: 0.75, decoder: [64, 64, 32, 32]}
    # Scaled down from 1, 1 and 0.05: the compact network starts sharp, at a far smaller error.
    losses: {intensity: 1, gradient: 0.002, adversarial: 0.0005}
    training:
      steps: 1400
      batch: 8
      judged: 4
      learning_rate: 0.003
      discriminator_learning_rate: 0.001
      betas: [0.9, 0.99]
      anneal: true
      bfloat16: true
      sampling: difference
      # Wider crops would teach it to follow fast things too.
      patch: 32
