"""The pre-trial: which file type and settings make a peer fastest, for each phase."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from models import Model
from peer import Choice, Job, Peer, Speeds
from programs import cached, digest, note


@dataclass(frozen=True)
class Attempt:
    choice: Choice
    speeds: Speeds


def fastest(attempts: Sequence[Attempt], phase: str) -> Choice:
    timed = [attempt for attempt in attempts if phase in attempt.speeds]
    return max(timed, key=lambda attempt: attempt.speeds[phase]).choice


def by_choice(choices: dict[str, Choice]) -> list[tuple[Choice, list[str]]]:
    """Groups the phases that share a choice, since one run can time them both."""
    distinct = {str(choice): choice for choice in choices.values()}.values()
    return [(one, [phase for phase in choices if choices[phase] == one]) for one in distinct]


def search(
    peer: Peer, file_types: Sequence[str], job: Job, measure: Callable[[Choice, Job], Speeds]
) -> list[Attempt]:
    """Tries every file type, then one change at a time on each phase's best so far."""
    starts = [Choice(kind, settings) for kind in file_types for settings in peer.starting_settings]
    attempts = [Attempt(choice, measure(choice, job)) for choice in starts]
    for change in peer.changes:
        changed = {phase: fastest(attempts, phase).with_change(change) for phase in job.phases}
        for choice, phases in by_choice(changed):
            attempts.append(Attempt(choice, measure(choice, job.only(phases))))
    return attempts


def remembered(
    work: Path, peer: str, key: object, attempt_all: Callable[[], list[Attempt]]
) -> list[Attempt]:
    def write(path: Path) -> None:
        attempts = [asdict(attempt) for attempt in attempt_all()]
        path.write_text(json.dumps({"key": key, "attempts": attempts}, indent=2))

    record = cached(work / "trials" / f"{peer}-{digest(key)}.json", write)
    attempts = json.loads(record.read_bytes())["attempts"]
    return [Attempt(Choice(**attempt["choice"]), attempt["speeds"]) for attempt in attempts]


def remembered_search(
    peer: Peer, model: Model, file_types: Sequence[str], job: Job, platform: Sequence[str]
) -> list[Attempt]:
    """Searches once for each job, set of candidates and platform (the CPU and peer's version)."""
    candidates = [file_types, peer.head_type, peer.starting_settings, peer.changes]
    key = [platform, asdict(job), candidates]

    def measure(choice: Choice, job: Job) -> Speeds:
        speeds = peer.measure(peer.convert(model, choice.file_type), choice.settings, job)
        note(f"  trial of {peer.name} {choice}: {describe(speeds)}")
        return speeds

    return remembered(model.work, peer.name, key, lambda: search(peer, file_types, job, measure))


def describe(speeds: Speeds) -> str:
    return ", ".join(f"{phase} {speed:.1f}" for phase, speed in speeds.items())
