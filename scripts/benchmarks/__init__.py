"""The benchmarks behind `scripts/bench`. Each is a module with `run(seed) -> list[Figure]`."""
