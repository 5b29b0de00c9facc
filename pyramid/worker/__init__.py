"""When work runs, and in what order: the pipeline, the watcher, the background process and the fleet."""
