"""The probe that tries the running app in a headless browser. Each journey through the app is a subject."""
