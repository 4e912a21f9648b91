# The multi-channel CGAN at its published size: 54 million weights in each of four streams.
steady: false
size: [256, 256]
rate: 30
predictors:
  - kind: multichannel
    size:
      encoder: [64, 128, 256, 512, 512, 512, 512, 512]
      discriminator: [64, 128, 256, 512]
      dropout_blocks: 3
      compact: false
    training:
      epochs: 20
      batch: 32
