"""The snapshot that a journey's runs are compared with, and when a later one takes its place. No I/O."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from vagus import Value
from vagus.plugins.check.browser_probe.comparing.noise import Noise
from vagus.plugins.check.browser_probe.comparing.snapshots import Snapshot, without_values
from vagus.plugins.check.browser_probe.visits import Picture
from vagus.plugins.check.shared.json_shapes import LostField
from vagus.plugins.check.shared.silent_faults import Fault, is_accepted


class Taken(Value):
    """A snapshot, with the run that it is from."""

    #: The tree's, and the one that the servers ran, which may be behind it.
    revision: int
    served: int
    snapshot: Snapshot
    pictures: dict[int, Picture] = {}
    #: As in `Journey`; where it ended; and its problems' fingerprints and its limits.
    conditions: int = 0
    place: str = ""
    problems: frozenset[str] = frozenset()
    limits: frozenset[str] = frozenset()

    def compares_with(self, later: "Taken") -> bool:
        """A run that was stopped by a problem did not show what a later one does."""
        is_alike = (self.conditions, self.place) == (later.conditions, later.place)
        return is_alike and self.problems <= later.problems and self.revision <= later.revision

    @property
    def digests(self) -> frozenset[int]:
        return frozenset(picture.digest for picture in self.pictures.values())


class Baseline(Value):
    #: The last snapshot in which no rule found anything, or whose losses were told and left.
    base: Taken
    #: The revision since which the page has looked as it does in that.
    same_since: int
    noise: Noise = Noise()
    #: The ids of the faults in the last run, the fields that were watched for them, and that run if all were losses.
    faults: frozenset[str] = frozenset()
    watched: tuple[LostField, ...] = ()
    with_losses: Taken | None = None


def first_baseline(taken: Taken) -> Baseline:
    return Baseline(_to_keep(taken, {}), taken.revision)


def after_a_run(baseline: Baseline, taken: Taken, faults: Sequence[Fault], watched: Sequence[LostField]) -> Baseline:
    kept = _to_keep(taken, baseline.base.pictures)
    if not faults:
        return Baseline(kept, same_since(baseline, taken), baseline.noise)
    with_losses = None if any(fault.holds for fault in faults) else kept
    return replace(
        baseline, faults=frozenset(one.id for one in faults), watched=tuple(watched), with_losses=with_losses
    )


def after_accepting(baseline: Baseline, accepted: Mapping[str, int]) -> Baseline:
    """`accepted` is as in `TrySubject`."""
    last = baseline.with_losses
    if last and all(is_accepted(id_, baseline.base.served, accepted) for id_ in baseline.faults):
        return Baseline(last, last.revision, baseline.noise)
    return baseline


def same_since(baseline: Baseline, taken: Taken) -> int:
    return baseline.same_since if taken.digests <= baseline.base.digests else taken.revision


def _to_keep(taken: Taken, earlier: Mapping[int, Picture]) -> Taken:
    """No picture was taken of a layout that already has one."""
    known = {picture.digest: picture for picture in earlier.values()}
    pictures = {width: one if one.jpeg else known.get(one.digest, one) for width, one in taken.pictures.items()}
    return replace(taken, snapshot=without_values(taken.snapshot), pictures=pictures)
