"""A built-in plugin names what it needs, and says so when that is switched off."""

import pytest

from vagus.kernel.loading import discovery
from vagus.testing import open_test_kernel

NEEDS = [
    ("agent_logs", "agents"),
    ("app_check", "change_tracker"),
    ("app_check", "incident_tracker"),
    ("browser_probe", "page_script"),
    ("change_tracker", "code_parser"),
    ("code_index", "code_parser"),
    ("code_parser", "languages"),
    ("command_output", "incident_tracker"),
    ("dsh_api", "analytics_collector"),
    ("hotspot_analyzer", "code_parser"),
    ("incident_tracker", "change_tracker"),
    ("otlp_export", "analytics_collector"),
    ("pattern_learner", "code_parser"),
    ("sentry_ingest", "incident_tracker"),
]


def test_only_built_in_plugins_are_needed():
    manifests = [found.manifest for found in discovery.find_built_in()]
    assert {name for one in manifests for name in one.needs} <= {one.name for one in manifests}


@pytest.mark.parametrize(("plugin", "needed"), NEEDS)
async def test_a_plugin_brings_what_it_needs(mock_clock, plugin, needed):
    async with open_test_kernel(plugin) as kernel:
        status = kernel.status()
    states = {one.name: one.state for one in status.plugins}
    assert (states[plugin], states[needed], status.warnings) == ("running", "running", ())


@pytest.mark.parametrize(("plugin", "needed"), NEEDS)
async def test_a_plugin_warns_when_what_it_needs_is_switched_off(mock_clock, plugin, needed):
    async with open_test_kernel(plugin, settings={needed: {"enabled": False}}) as kernel:
        [warning] = [one for one in kernel.status().warnings if plugin in one]
    assert warning.startswith(f"Plugin {needed} is switched off")


def test_init_says_that_the_agents_are_switched_off(project):
    project.write({"vagus.toml": "[agents]\nenabled = false\n"})
    done = project.run("init", "--dry-run", status=1)
    assert "Plugin agents is switched off" in done.stderr
