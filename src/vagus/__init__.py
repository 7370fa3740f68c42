"""One local process that gives a coding agent senses.

These are the public names, along with the modules beside this one and the messages in `vagus.bus.topics`.
Each is imported on first use, so `import vagus` loads nothing heavy.
"""

__version__ = "0.3.0"

_HOMES = {
    "bus.errors": ("AnswerFailed", "NoAnswerer", "PluginError", "QueryTimeout", "Refused", "VagusError"),
    "bus.messages": ("Event", "Query", "Value"),
    "bus.subscription": ("Subscription",),
    "bus.topics.counters": ("track",),
    "kernel.actors.actor": ("Actor", "answers", "on", "route"),
    "kernel.cli.client": ("Client", "pass_client", "read_input"),
    "kernel.cli.main": ("run_program",),
    "kernel.cli.terminal": ("Sheet", "Terminal"),
    "kernel.hosting.gateway": ("Door", "Gateway", "Route"),
    "kernel.hosting.project": ("Project",),
    "kernel.hosting.engine": ("open_kernel",),
    "kernel.loading.language": ("Language",),
    "kernel.loading.hookspecs": ("hookimpl",),
    "kernel.actors.jobs": ("Job",),
    "kernel.hosting.trio_kernel": ("Kernel",),
    "kernel.loading.settings": ("ProjectSafe", "ProjectSettings"),
    "kernel.storage.store": ("Store",),
    "kernel.hosting.threaded_kernel": ("ThreadedKernel", "start_in_thread"),
    "kernel.actors.timers": ("Cooldown", "Flusher", "Sampler"),
}

TYPE_CHECKING = False  # even `typing` is too slow an import for the hook program
if TYPE_CHECKING:
    from vagus.bus.errors import AnswerFailed as AnswerFailed
    from vagus.bus.errors import NoAnswerer as NoAnswerer
    from vagus.bus.errors import PluginError as PluginError
    from vagus.bus.errors import QueryTimeout as QueryTimeout
    from vagus.bus.errors import Refused as Refused
    from vagus.bus.errors import VagusError as VagusError
    from vagus.bus.messages import Event as Event
    from vagus.bus.messages import Query as Query
    from vagus.bus.messages import Value as Value
    from vagus.bus.subscription import Subscription as Subscription
    from vagus.bus.topics.counters import track as track
    from vagus.kernel.actors.actor import Actor as Actor
    from vagus.kernel.actors.actor import answers as answers
    from vagus.kernel.actors.actor import on as on
    from vagus.kernel.actors.actor import route as route
    from vagus.kernel.actors.jobs import Job as Job
    from vagus.kernel.actors.timers import Cooldown as Cooldown
    from vagus.kernel.actors.timers import Flusher as Flusher
    from vagus.kernel.actors.timers import Sampler as Sampler
    from vagus.kernel.cli.client import Client as Client
    from vagus.kernel.cli.client import pass_client as pass_client
    from vagus.kernel.cli.client import read_input as read_input
    from vagus.kernel.cli.main import run_program as run_program
    from vagus.kernel.cli.terminal import Sheet as Sheet
    from vagus.kernel.cli.terminal import Terminal as Terminal
    from vagus.kernel.hosting.engine import open_kernel as open_kernel
    from vagus.kernel.hosting.gateway import Door as Door
    from vagus.kernel.hosting.gateway import Gateway as Gateway
    from vagus.kernel.hosting.gateway import Route as Route
    from vagus.kernel.hosting.project import Project as Project
    from vagus.kernel.hosting.threaded_kernel import ThreadedKernel as ThreadedKernel
    from vagus.kernel.hosting.threaded_kernel import start_in_thread as start_in_thread
    from vagus.kernel.hosting.trio_kernel import Kernel as Kernel
    from vagus.kernel.loading.hookspecs import hookimpl as hookimpl
    from vagus.kernel.loading.language import Language as Language
    from vagus.kernel.loading.settings import ProjectSafe as ProjectSafe
    from vagus.kernel.loading.settings import ProjectSettings as ProjectSettings
    from vagus.kernel.storage.store import Store as Store
else:
    __all__ = sorted(name for names in _HOMES.values() for name in names)

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                globals()[name] = value = getattr(__import__(f"vagus.{home}", fromlist=[name]), name)
                return value
        raise AttributeError(f"module 'vagus' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
