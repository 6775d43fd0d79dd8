"""A local worker. It reads a job from each line of its input, and answers in lines of JSON.

An answer is the fraction done so far or, to end the job, `{"error": ...}`.
"""

import json
import logging
import os
import sys
import threading
from pathlib import Path
from queue import SimpleQueue

from tools.sweep.job import Job


def main() -> None:
    answers = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)  # whatever a run prints must not pass for an answer
    logging.basicConfig(format="%(message)s")
    lines: SimpleQueue[str] = SimpleQueue()

    def listen() -> None:
        for line in sys.stdin:
            lines.put(line)
        os._exit(0)  # the sweep is gone, perhaps by kill -9, and the next one needs this run's lock

    def answer(value: object) -> None:
        try:
            answers.write(f"{json.dumps(value)}\n".encode())
        except OSError:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        path, job = json.loads(lines.get())
        answer({"error": Job(**job).run(Path(path), lambda done, total: answer(done / (total or 1)))})


if __name__ == "__main__":
    main()
