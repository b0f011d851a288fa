"""`--faults`: breaks the delete on purpose, each time on a session of its own."""

from ...core.errors import UsageError
from ...core.options import Options
from ...drivers.base import Target
from ..case import Case
from . import crashes, interaction, local, recovery, wire


def fault_cases(target: Target, options: Options) -> list[Case]:
    known = target.faults.operator_cases
    choices = f"The cases are: {', '.join(known)}."
    if strangers := [name for name in options.operator if name not in known]:
        raise UsageError(f"There is no operator case {strangers[0]}. {choices}")
    if options.operator and not options.faults:
        raise UsageError(f"--operator goes with --faults. {choices}")
    if not options.faults:
        return []
    shared = [case for part in (wire, recovery, interaction, local, crashes) for case in part.CASES]
    return [*shared, *target.faults.cases()]
