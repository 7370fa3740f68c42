"""Testing a plugin: a kernel on trio's mock clock.

async def test_it_alerts(mock_clock):
    async with open_test_kernel(MyActor) as kernel:
        kernel.publish(...)
        await kernel.advance(10)
        assert kernel.published(AlertRaised)
"""

from vagus.kernel.hosting.mock_clock_kernel import TestKernel, open_test_kernel

__all__ = ["TestKernel", "open_test_kernel"]
