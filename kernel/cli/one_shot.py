"""Answering one query without a daemon."""

import logging
from collections.abc import Callable
from typing import cast

import trio

from vagus.bus.messages import Query, Reply
from vagus.bus.topics.kernel import Progress
from vagus.kernel.hosting.engine import run_engine
from vagus.kernel.hosting.gateway import Gateway
from vagus.kernel.hosting.plan import Plan


def ask_once(plan: Plan, query: Query[Reply], on_progress: Callable[[str, float, float], None]) -> Reply:
    """The caller holds the lock of the state folder, unless the plan works on a snapshot."""

    async def ask() -> Reply:
        async with run_engine(plan) as engine:
            kernel = Gateway(engine)
            kernel.subscribe(Progress, lambda step: on_progress(step.label, step.done, step.total), backpressure=False)
            return cast(Reply, await kernel.pass_on(query))

    try:
        return trio.run(ask)
    finally:
        for warning in plan.settings.warnings:
            logging.getLogger("vagus").warning("%s", warning)
