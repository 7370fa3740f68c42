"""An asyncio program that has built-in plugins group its errors and raise alerts."""

import asyncio
import tempfile

import vagus
from vagus.bus.topics.alerts import AlertRaised
from vagus.bus.topics.browser import ErrorsRecorded, PageError
from vagus.bus.topics.incidents import ListIncidents


async def main(root: str) -> None:
    async with vagus.start_in_thread(root, plugins=["alert_detector", "incident_tracker"]) as kernel:
        alerts = kernel.subscribe(AlertRaised)
        errors = [PageError(id=f"e{order}", message=f"order {order} was not saved") for order in (7, 8, 9)]
        kernel.publish(ErrorsRecorded(tuple(errors)))

        async for alert in alerts:
            print(alert.severity, alert.summary)
            break
        for incident in (await kernel.ask_async(ListIncidents())).incidents:
            print(f"x{incident.count}", incident.message)


with tempfile.TemporaryDirectory() as folder:
    asyncio.run(main(folder))
