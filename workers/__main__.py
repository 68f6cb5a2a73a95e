"""Start a worker. `spansense worker` and `spansense serve` run this."""

import os
import signal
import sys
from threading import Thread


def _stop_with_parent() -> None:
    """Standard input closes when the supervisor ends, even by `kill -9`."""
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)


def main() -> None:
    supervised = "--supervised" in sys.argv
    if supervised:
        os.nice(10)  # The API shares this machine, and must stay quick.
        Thread(target=_stop_with_parent, daemon=True).start()
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")

    # TensorFlow reads its environment when it is imported.
    from app.settings import Settings
    from workers.worker import Worker

    Worker(Settings()).start(with_scheduler=supervised)


if __name__ == "__main__":
    main()
