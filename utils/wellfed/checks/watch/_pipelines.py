"""Record the first epochs that a program draws, and hand them to `audit`. Nothing here draws."""

from collections.abc import Callable, Hashable
from typing import Any

from wellfed._language import later, say

from .._place import users_lines
from ..audit import audit
from ..report import Finding, Report
from ._recording import Recording, Unreadable
from ._steps import at

EPOCHS = 2
_MOST_BYTES_OF_AN_EPOCH = 64 * 2**20
_MOST_BYTES = 256 * 2**20
_MOST_RECORDINGS = 100


class Pipelines:
    def __init__(
        self, tell: Callable[[list[Finding], str], None], note: Callable[[Report], None]
    ) -> None:
        self._tell, self._note = tell, note
        self.drawn = 0
        self.is_judged = False
        self._recordings: list[Recording] = []
        self._last: Recording | None = None  # the one that gave the latest batch
        self._size = 0
        self._has_trained = False

    def begin(self, source: Hashable, length: int | None, loader: Any = None) -> Recording | None:
        """Start on an epoch. Return None if it is not needed."""
        earlier = [x for x in self._recordings if x.source == source and x.role]
        done = [x for x in earlier if x.is_whole or x.is_cut]
        has_enough = len(done) >= EPOCHS or any(x.is_cut for x in done)
        if has_enough and sum(x.role == "train" for x in done) >= min(EPOCHS, len(done)):
            self.judge(has_failed=False)  # Validation has had its turn, and the user need not wait.
        is_spare = has_enough and all(x.role == "validation" for x in done)
        if self.is_judged or is_spare or len(self._recordings) == _MOST_RECORDINGS:
            return None
        line = next(iter(users_lines()), None)
        self._recordings.append(Recording(source, line, length, loader))
        return self._recordings[-1]

    def draw(self, recording: Recording | None, batch: Any) -> None:
        self.drawn += 1
        if recording is self._last and self._has_trained:
            self.used_for("validation")  # No backward pass came between two of its batches.
        self._last = recording
        if recording is None or recording.is_cut or self.is_judged:
            return
        before = recording.size
        recording.is_cut = before > _MOST_BYTES_OF_AN_EPOCH or self._size > _MOST_BYTES
        try:
            if not recording.is_cut:
                recording.add(batch)
        except Unreadable:
            recording.is_cut = True
        self._size += recording.size - before

    def used_for(self, role: str) -> None:
        """The latest batch was trained on, or evaluated. Training settles it."""
        if self._last is not None and self._last.role != "train":
            self._last.role = role
        if role == "train":
            self._last, self._has_trained = None, True

    def end(self, recording: Recording | None) -> None:
        self._last = None
        if recording is not None:
            recording.has_ended = True

    def judge(self, has_failed: bool) -> None:
        if self.is_judged:
            return
        self.is_judged = True
        train = self._epochs_of("train", unlike=None)
        held = self._epochs_of("validation", unlike=train[0]) if train else []
        for recording in self._recordings:
            if recording not in train and recording not in held:
                recording.batches = []
        self._recordings = []
        if not train:
            self._note(Report(skipped=[say("No training batches were read, so none was audited.")]))
            return
        report = audit(
            lambda epoch: train[epoch],
            (lambda epoch: held[min(epoch, len(held) - 1)]) if held else None,
            epochs=len(train),
            max_batches=1 + max(len(recording.batches) for recording in train + held),
        )
        # A last batch of one row has been trained on by now, unless that is what failed.
        moot = {"endless-epoch", "not-a-batch"} | (set() if has_failed else {"last-batch-of-one"})
        where = at(train[0].line, later("At {line}, where the training batches are drawn."))
        self._tell([finding for finding in report.findings if finding.code not in moot], where)
        if not all(recording.is_whole for recording in train + held):
            report.skipped.append(say("Only the start of an epoch was audited."))
        self._note(report)
        for recording in train + held:
            recording.batches = []

    def _epochs_of(self, role: str, unlike: Recording | None) -> list[Recording]:
        """The first pipeline in this role: its whole epochs, or else its longest part of one."""
        used = [x for x in self._recordings if x.role == role and x.batches]
        used = [x for x in used if unlike is None or not _scores_training_rows(x, unlike)]
        if not used:
            return []
        own = [x for x in self._recordings if x.source == used[0].source]
        own = [x for x in own[own.index(used[0]) :] if x.role == role or not x.batches]
        whole = [x for x in own if x.is_whole]
        if whole and whole[0].batches:
            return whole[:EPOCHS]
        return [max(own, key=lambda recording: len(recording.batches))]


def _scores_training_rows(held: Recording, train: Recording) -> bool:
    """A program may measure its accuracy on the training set too, and that is no leak."""
    if held.loader is None or train.loader is None:
        return held.source == train.source
    dataset = held.loader.dataset
    is_split_by_sampler = hasattr(held.loader.sampler, "indices") and held.source != train.source
    is_same = dataset is train.loader.dataset and not is_split_by_sampler
    return is_same or getattr(dataset, "dataset", None) is train.loader.dataset
