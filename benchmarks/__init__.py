"""Speed and memory against their targets: `python -m benchmarks [NAME ...]`, on an idle machine."""
