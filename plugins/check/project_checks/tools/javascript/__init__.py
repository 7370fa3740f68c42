"""The tools of JavaScript and TypeScript."""

from vagus.plugins.check.project_checks.checks import Tool
from vagus.plugins.check.project_checks.tools.javascript.biome import Biome
from vagus.plugins.check.project_checks.tools.javascript.eslint import ESLint
from vagus.plugins.check.project_checks.tools.javascript.jest import Jest
from vagus.plugins.check.project_checks.tools.javascript.node_test import NodeTest
from vagus.plugins.check.project_checks.tools.javascript.svelte_check import SvelteCheck
from vagus.plugins.check.project_checks.tools.javascript.tsc import Tsc, VueTsc
from vagus.plugins.check.project_checks.tools.javascript.vitest import Vitest

TOOLS: tuple[Tool, ...] = (Biome(), ESLint(), Tsc(), VueTsc(), SvelteCheck(), NodeTest(), Vitest(), Jest())
