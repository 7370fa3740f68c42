"""The process that drives the browser. Playwright needs asyncio and takes long to import, so the daemon never does."""
