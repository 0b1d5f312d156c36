"""`make bench`: Ironbrain beside its peer. Each bench_AREA.py has `run(bench)`, which yields rows."""
