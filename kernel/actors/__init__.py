"""The actor class, and what keeps one running: supervision, timers, jobs, the watchdog and dead letters."""
