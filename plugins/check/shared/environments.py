"""The environment of any command of the project's that vagus runs."""

import os

_INSTALL_NOTHING = {
    "UV_NO_SYNC": "1",
    "UV_PYTHON_DOWNLOADS": "never",
    "COREPACK_ENABLE_NETWORK": "0",
    "COREPACK_ENABLE_AUTO_PIN": "0",  # it would write into package.json
    "npm_config_yes": "false",
    "npm_config_update_notifier": "false",
    "npm_config_verify_deps_before_run": "false",
    "pnpm_config_verify_deps_before_run": "false",
}
#: Rich breaks its lines at the terminal's width, which it takes for 80 in a pipe.
_READABLE = {"COLUMNS": "1000"}
_DISPLAYS = ("DISPLAY", "WAYLAND_DISPLAY")


def unattended() -> dict[str, str]:
    """The daemon's own, but so that nothing is installed and no window opens."""
    inherited = {name: value for name, value in os.environ.items() if name not in _DISPLAYS}
    return inherited | _INSTALL_NOTHING | _READABLE
