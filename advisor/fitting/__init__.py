"""Pipelines, the jobs that fit them, and the processes that run the jobs."""
