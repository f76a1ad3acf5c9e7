"""A worker: a supervisor, under it Celery with one process for each slot, and a janitor."""
