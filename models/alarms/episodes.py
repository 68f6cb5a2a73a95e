"""From a limit's samples, in order of time, to the episodes in which it was passed.

It is a fold, so it can be taken up again from any saved `State`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from models.alarms.traces import BORNE_OUT, Sample, margin, severity
from models.description.limits import Limit
from models.times import SECOND

SURE = 1.645
"""Standard deviations beyond a limit at which one sample can be enough: the normal's 95%."""
# By judgement: less calls a gauge stuck, or a pass a new one, sooner, and less surely.
STUCK = 10
"""Equal readings in a row. Noise changes a working gauge's last digit sooner."""
BREAK, BREAK_STEPS = 10 * SECOND, 20
"""A gap this long, and of this many of the longest steps so far, parts two passes."""
ROUNDING = 1e-3
"""Of the standard deviation. A batch was within 1e-5 of single answers (docs/performance.md)."""
NEVER = 2**62


@dataclass
class Episode:
    last: int
    """The last time at which it was beyond the limit or near it."""
    level: int = 0
    """1 for a warning and 2 for critical. 0 while it has only been near."""
    start: int = NEVER
    peak: Sample | None = None
    passes: list[int] = field(default_factory=lambda: [0, 0])
    """How many separate times each level was passed."""
    zones: list[str] = field(default_factory=list)
    """Of damage, in the order in which they showed."""
    is_borne_out: bool = False
    stuck_at: float | None = None
    cleared: int | None = None
    settled: int = NEVER
    """The time of the sample after which nothing more can join it."""

    def reach(self, limit: Limit, level: int, start: int, peak: Sample) -> None:
        self.level, self.start = max(self.level, level), min(self.start, start)
        self.peak = _worse(limit, self.peak, peak)


@dataclass
class _Run:
    """Samples in a row beyond one threshold."""

    count: int = 0
    start: int = 0
    peak: Sample | None = None
    is_passing: bool = False
    """It has been confirmed, and has not come back inside the margin since."""
    inside: int = 0


@dataclass
class State:
    episode: Episode | None = None
    runs: dict[int, _Run] = field(default_factory=dict)
    previous: Sample | None = None
    quiet: int = 0
    same_value: int = 0
    same_zone: int = 0
    longest_step: int = 0

    def wakes(self, limit: Limit) -> int:
        """Quiet samples that follow change nothing before this time."""
        if self.episode is None:
            return NEVER
        return self.episode.last + limit.hold_micros * (self.quiet >= limit.samples)


def _is_same(earlier: Sample | None, later: Sample) -> bool:
    """A model's rounding depends on which instants it is given together."""
    if earlier is None or earlier.value is None or later.value is None:
        return False
    return abs(later.value - earlier.value) <= ROUNDING * later.std


def _worse(limit: Limit, earlier: Sample | None, later: Sample) -> Sample:
    if earlier is None:
        return later
    is_worse = severity(limit, later.value) > severity(limit, earlier.value)
    return later if is_worse and not _is_same(earlier, later) else earlier


class Fold:
    """`cuts` are the times at which an admin cleared an episode. `horizon` is as for a trace."""

    def __init__(self, limit: Limit, state: State, cuts: Sequence[int], horizon: int) -> None:
        self._limit, self.state, self._cuts, self._horizon = limit, state, cuts, horizon
        self._thresholds = [
            (k, each, severity(limit, each)) for k, each in limit.thresholds.items()
        ]
        self.episodes: list[Episode] = []

    def _end(self, cleared: int | None, settled: int) -> None:
        episode, self.state = self.state.episode, State()
        if episode and episode.level:
            episode.cleared, episode.settled = cleared, settled
            self.episodes.append(episode)

    def _cut_before(self, time: int) -> int | None:
        last = self.state.episode.last if self.state.episode else NEVER
        return min((cut for cut in self._cuts if last <= cut < time), default=None)

    def add(self, sample: Sample) -> bool:
        """Add a sample, and tell whether it mattered. One that did not need not be kept."""
        previous = self.state.previous
        # Rows from a clock that jumped ahead neither clear an episode nor prolong it.
        has_jumped = previous and not previous.is_ahead and sample.is_ahead
        cut = self._cut_before(sample.time) if self._cuts else None
        ends = cut is not None or bool(has_jumped and sample.time > self._horizon)
        if ends:
            self._end(cut, sample.time)
        if sample.value is None:
            return self._quiet(sample) or ends
        self._near(sample)
        return True

    def carry(self, episode: Episode) -> None:
        """Take up one that was found under another limit, or by an earlier release."""
        assert episode.peak is not None
        own = self.state.episode = self.state.episode or Episode(episode.last)
        own.reach(self._limit, episode.level, episode.start, episode.peak)
        own.last, own.zones = episode.last, [*dict.fromkeys(episode.zones + own.zones)]
        own.passes = [*map(max, own.passes, episode.passes, strict=False)]
        self.state.runs = {k: _Run(is_passing=k <= own.level) for k, _, _ in self._thresholds}
        self.state.previous, self.state.quiet = Sample(episode.last), 0

    def finish(self) -> None:
        self._end(self._cut_before(NEVER), NEVER)

    def _quiet(self, sample: Sample) -> bool:
        state, limit = self.state, self._limit
        if state.episode is None or sample.time < state.wakes(limit):
            return False
        state.quiet, state.previous = min(state.quiet + 1, limit.samples), sample
        state.same_value = state.same_zone = 0
        for run in state.runs.values():
            self._inside(run, is_clear=True)
        if state.quiet == limit.samples and sample.time >= state.wakes(limit):
            self._end(sample.time, sample.time)
        return True

    def _inside(self, run: _Run, *, is_clear: bool) -> None:
        """Diagnoses waver, so damage must stay inside as long as it had to stay beyond."""
        enough = self._limit.samples if self._limit.damage else 1
        run.count, run.start, run.peak = 0, 0, None
        run.inside = min(run.inside + 1, enough) * is_clear
        run.is_passing &= run.inside < enough

    def _near(self, sample: Sample) -> None:
        state, limit, previous = self.state, self._limit, self.state.previous
        episode = state.episode = state.episode or Episode(sample.time)
        if previous and previous.value is not None and not limit.damage:
            step = sample.time - previous.time
            if state.longest_step and step > max(BREAK, BREAK_STEPS * state.longest_step):
                for run in state.runs.values():
                    run.is_passing = False
            state.longest_step = max(state.longest_step, step)
        is_same = _is_same(previous, sample) and not limit.damage
        state.same_value = min(state.same_value * is_same + 1, STUCK)
        episode.last, state.previous, state.quiet = sample.time, sample, 0
        worse, is_beyond = severity(limit, sample.value), False
        for level, threshold, bound in self._thresholds:
            run = state.runs.get(level) or state.runs.setdefault(level, _Run())
            if worse > bound:
                self._beyond(episode, level, run, sample, worse - bound)
                is_beyond = True
            else:
                clear = bound - margin(limit, threshold, sample.std)
                self._inside(run, is_clear=bool(worse <= clear))
        if state.same_value == STUCK and episode.peak and _is_same(episode.peak, sample):
            episode.stuck_at = episode.peak.value
        if sample.zone and is_beyond:
            is_same = previous is not None and previous.zone == sample.zone
            state.same_zone = min(state.same_zone * is_same + 1, limit.samples)
            if state.same_zone == limit.samples and sample.zone not in episode.zones:
                episode.zones.append(sample.zone)
        else:
            state.same_zone = 0

    def _beyond(
        self, episode: Episode, level: int, run: _Run, sample: Sample, excess: float
    ) -> None:
        limit = self._limit
        run.start, run.inside = run.start if run.count else sample.time, 0
        run.count, run.peak = min(run.count + 1, limit.samples), _worse(limit, run.peak, sample)
        is_sure = sample.support == BORNE_OUT and excess > SURE * sample.std
        if run.count == limit.samples or (is_sure and limit.persistence is None):
            episode.reach(limit, level, run.start, run.peak)
            episode.is_borne_out |= BORNE_OUT in (sample.support, run.peak.support)
            episode.passes[level - 1] += not run.is_passing
            run.is_passing = True
