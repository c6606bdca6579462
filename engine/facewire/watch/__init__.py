"""Watching files and cameras: who came and went.

`sources` reads the command line. For each source a `watcher` has `footage` decoded into a `backlog`, streams
that to the engine, and turns the results into `visits`, `events` and a `recording`.
"""
