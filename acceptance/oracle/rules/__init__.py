"""The rules. The general ones hold for every session, way to delete, fault and surface of every run."""

from ...core.verdicts import Rule
from . import answers, forgotten, kept, listing, presence, receipts, records, remote, residue, resuming, whole

GENERAL: list[Rule] = [
    # 1. What must be gone is seen nowhere.
    residue.text_is_off_the_disk,
    records.records_are_gone,
    forgotten.text_is_not_shown_or_sent,
    remote.service_has_forgotten,
    resuming.cannot_be_reopened,
    # 2. What must be kept is still there.
    kept.sessions_are_whole,
    kept.resumes_whole,
    listing.rows_stay,
    kept.user_files_are_unchanged,
    remote.service_keeps_the_rest,
    # 3. Each marker was seen before its delete, and each surface was observed after it.
    presence.was_there_before,
    presence.disk_was_searched,
    presence.surfaces_were_observed,
    # 4. A delete that was cut short leaves the session whole, gone or pending.
    whole.is_whole_gone_or_pending,
    # What the product says and sends about each delete.
    answers.success_is_signalled,
    receipts.receipts_are_right,
    receipts.scope_is_right,
]
