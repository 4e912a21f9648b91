# STem-GAN at its published size: WiderResNet-38 and ASTNet's decoder, from random weights.
steady: false
size: [160, 160]
rate: 30
predictors:
  - kind: stemgan
    whole_frame: true
    size:
      stem: 64
      stages:
        - {blocks: 3, widths: [128, 128]}
        - {blocks: 3, widths: [256, 256]}
        - {blocks: 6, widths: [512, 512]}
        - {blocks: 3, widths: [512, 1024], dilation: 2}
        - {blocks: 1, widths: [512, 1024, 2048], dilation: 4}
        - {blocks: 1, widths: [1024, 2048, 4096], dilation: 4}
      decoder: [2048, 1024, 512, 256]
      discriminator: [64, 128, 256, 512]
      compact: false
    losses: {intensity: 1, gradient: 1, adversarial: 0.05}
    stop_below_error: 0.001
    training:
      epochs: 60
      batch: 4
      learning_rate: 0.0002
      discriminator_learning_rate: 0.0002
      betas: [0.5, 0.999]
      discriminator_steps: 5
      stride: 1
      loading: {cache: true, prefetch: 4, workers: 4}
