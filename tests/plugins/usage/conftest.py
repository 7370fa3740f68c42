import pytest

from vagus import start_in_thread


@pytest.fixture
def kernel(tmp_path):
    with start_in_thread(tmp_path, plugins=["agent_logs", "analytics_collector"], state=tmp_path / "state") as kernel:
        yield kernel
