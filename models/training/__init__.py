"""Training in TensorFlow. Only workers import this package."""

import tensorflow as tf

# By default a recent GPU rounds float32 factors to 10 bits, which high derivatives do not survive.
tf.config.experimental.enable_tensor_float_32_execution(False)
