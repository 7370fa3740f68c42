"""The page that a person has open, and what an SDK in the app reports."""
