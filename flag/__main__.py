"""The process behind ``flag`` and ``python -m flag``."""

import gc
import os

from flag.cli.main import main


def start() -> None:
    """Run the command, without the overheads that are two fifths of a small job's time."""
    gc.set_threshold(200_000)  # imports make many objects, and no garbage
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # idle BLAS threads sleep, not spin
    try:
        main(prog_name="flag")
    finally:
        gc.freeze()  # nothing is gained by a last collection


if __name__ == "__main__":
    start()
