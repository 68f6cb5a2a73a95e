"""Where TensorFlow runs. It uses the first GPU by itself wherever it finds one."""

import tensorflow as tf


def share_gpus() -> None:
    """Take GPU memory as needed, not all at once, so that workers can share a card."""
    for gpu in tf.config.list_physical_devices("GPU"):
        tf.config.experimental.set_memory_growth(gpu, True)


def device_name() -> str:
    return "GPU" if tf.config.list_physical_devices("GPU") else "CPU"
