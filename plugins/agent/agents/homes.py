"""Where an agent keeps its files."""

import os


def folders_in(variable: str, defaults: list[str], *names: str) -> list[str]:
    """Each of `names` in each home that the variable lists with commas, or else in each default home."""
    listed = [home.strip() for home in os.environ.get(variable, "").split(",") if home.strip()]
    return [os.path.join(os.path.expanduser(home), name) for home in listed or defaults for name in names]
