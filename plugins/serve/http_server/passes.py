"""A dashboard's tab uses the API with a pass, for which the dashboard's plugin must vouch each time."""

from vagus import Gateway, NoAnswerer, Refused
from vagus.bus.topics.dashboard import PASS_PREFIX, CheckPass
from vagus.bus.topics.kernel import GetStatus
from vagus.bus.topics.sentences import Wording, say, words_of_error


def pass_in(authorization: bytes) -> str:
    """Empty if the header holds none."""
    scheme, _, given = " ".join(authorization.decode("latin-1").lower().split()).partition(" ")
    return given if scheme == "bearer" and given.startswith(PASS_PREFIX) else ""


async def objection_to(given: str, kernel: Gateway) -> Wording | None:
    """Why a pass lets nobody in. Raises `VagusError` if that cannot be told just now."""
    try:
        await kernel.ask(CheckPass(given))
    except Refused as refusal:
        return words_of_error(refusal)
    except NoAnswerer:
        plugins = (await kernel.ask(GetStatus())).plugins
        if any(one.name == "dashboard" and one.state != "disabled" for one in plugins):
            raise
        return say(
            "dashboard.disabled",
            "The dashboard is switched off. Set enabled = true under [dashboard] in vagus.toml, and restart vagus.",
        )
    return None
